"""When to mention whoever asked: once, with the answer or, if the work leads to one, with the merge card."""

from pinard_core.model.events import Answer, AutoMerged, Event, NeedsApproval, TurnEnded, TurnStarted
from pinard_core.model.messages import ANSWER, COMPACT
from pinard_core.model.sessions import Session


def asker_after(event: Event, asker: str, surface: str) -> str:
    """Who waits to be called on that surface, after an event that did not call them."""
    if isinstance(event, TurnStarted) and event.origin and event.cause in (None, ANSWER, COMPACT):
        return event.sender if event.origin.surface == surface else ""
    # The merge card makes its own call.
    return "" if isinstance(event, NeedsApproval) else asker


def calls_asker(event: Event, asker: str, session: Session) -> bool:
    """Whether the event's card mentions them."""
    # A merge card calls whoever started the session, and may not call anyone else who asked.
    on_the_card = asker == session.started_by
    match event:
        case Answer():
            return not (event.committed and on_the_card)
        case TurnEnded(no_answer=True):
            return not (event.work.head and on_the_card)
        case TurnEnded():
            return event.outcome == "failed"
    return isinstance(event, AutoMerged)
