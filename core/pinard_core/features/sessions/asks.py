"""The asks about a session that was left stopped."""

from pinard_core.features.asks.model.refused_hosts import RefusedHosts
from pinard_core.model.asks import RETRY_OR_KILL, TRY_AGAIN, Details, Kind
from pinard_core.model.sessions import Session, State


def _started_again(_: Details, session: Session) -> str:
    return "" if session.state is State.STUCK else "No longer needed: the session was started again."


SESSION_LOST = Kind("session_lost", RETRY_OR_KILL, "urgent", overtaken=_started_again)
SESSION_FAILED = Kind(
    "session_failed", RETRY_OR_KILL | {"retry": TRY_AGAIN}, "urgent", RefusedHosts, _started_again
)
