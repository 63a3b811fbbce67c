"""The asks about a session that was left stopped."""

from pinard_core.model.asks import RETRY_OR_KILL, TRY_AGAIN, Ask, Kind
from pinard_core.model.sessions import Session, State


def _started_again(ask: Ask, session: Session) -> str:
    return "" if session.state is State.STUCK else "No longer needed: the session was started again."


KINDS = (
    Kind("session_lost", RETRY_OR_KILL, "urgent", _started_again),
    Kind("session_failed", RETRY_OR_KILL | {"retry": TRY_AGAIN}, "urgent", _started_again),
)
