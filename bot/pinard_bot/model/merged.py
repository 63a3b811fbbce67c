"""A merge on its session's root, and when that edit takes the place of a new message."""

from pinard_core.features.merges.model.words import merged_card
from pinard_core.model.cards import Card, Part
from pinard_core.model.events import MrMerged
from pinard_core.model.sessions import Session


def with_merge(root: Card, session: Session) -> Card:
    """Add what was merged, who approved it, and Revert."""
    if not session.merged:
        return root
    merged = merged_card(session, session.request)
    said = Part(text=f"{merged.title} {merged.footer}")
    return root.but(parts=(*root.parts, said), buttons=(*root.buttons, *merged.buttons))


def merged_by_own_click(event: MrMerged, session: Session) -> bool:
    """Whether the event says only that the starter's own click has merged the work, which is no news."""
    request = session.merge_request
    if not request or request.seen.number != event.mr:
        return False
    # A reaction's message is the card's only part.
    has_message = bool(event.card and event.card.parts)
    return not has_message and request.approval is not None and request.approval.by == session.started_by
