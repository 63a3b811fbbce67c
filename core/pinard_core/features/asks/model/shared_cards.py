"""One ask's card can stand for others of its kind. They stay asks, each with a decision of its own."""

from collections.abc import Mapping

from pinard_core.model.asks import ALL, Ask, Covered
from pinard_core.model.errors import UsageError
from pinard_core.model.names import digest

# More would not fit on a card.
MOST_COVERED = 24


def look(ask: Ask) -> str:
    return digest(repr((ask.title, ask.parts, sorted(ask.about.items()))), 16)


def has_room(lead: Ask) -> bool:
    """Whether the card can take another ask. On one that was set aside, a new one would go unseen."""
    set_aside = lead.seen_by or lead.handling.snoozed_until or lead.handling.assignee
    return not (lead.ended or lead.covered_by or set_aside) and len(lead.covering) < MOST_COVERED


def covered(lead: Ask, ask: Ask, line: str) -> tuple[Ask, Ask]:
    entry = Covered(
        ask=ask.id, session=ask.session, session_title=ask.session_title, line=line, look=look(ask)
    )
    return lead.but(covers=(*lead.covers, entry)), ask.but(covered_by=lead.id)


def pruned(lead: Ask, live: Mapping[str, Ask]) -> Ask:
    """The lead without the asks that are no longer open, or no longer what its card shows."""

    def stands(entry: Covered) -> bool:
        ask = live.get(entry.ask)
        return bool(ask and ask.covered_by == lead.id and look(ask) == entry.look)

    return lead.but(covers=tuple(entry if stands(entry) else entry.but(gone=True) for entry in lead.covers))


def reach(lead: Ask, option: str, live: Mapping[str, Ask]) -> tuple[str, list[Ask]]:
    """The plain option, and the other asks that a click on it decides."""
    plain, for_all, count = option.lower().partition(ALL)
    if not for_all:
        return option, []
    if count not in map(str, range(1, len(lead.covers) + 1)):
        raise UsageError(f"The card of {lead.id} never had that option. Type asks to see it as it is now.")
    return plain, [live[entry.ask] for entry in pruned(lead, live).covers[: int(count)] if not entry.gone]
