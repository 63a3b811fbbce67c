"""Opening the ask about something that an agent has suggested, which outlives its session."""

from collections.abc import Iterable

from pinard_core.features.asks.daemon.asks import open_ask
from pinard_core.model.asks import Ask, Details, Kind
from pinard_core.model.cards import Part
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change


def open_suggestion(
    change: Change, session: Session, kind: Kind, title: str, parts: Iterable[Part], details: Details
) -> Ask:
    """Save the ask, less its empty parts. Digests show the title, so keep the agent's words out of it."""
    if session.private:
        # Once the session has ended, this is how a surface knows whom to show it to.
        details = details.but(people=(session.started_by,))
    return open_ask(change, session, kind, title, tuple(part for part in parts if part.text), details)
