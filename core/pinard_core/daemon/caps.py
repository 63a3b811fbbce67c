"""Keeps each conductor's tally, and tells the team once when a cap stops it."""

from pinard_core.model import caps
from pinard_core.model.authority import SURFACE, by_person
from pinard_core.model.caps import Tally
from pinard_core.model.events import TurnStarted
from pinard_core.store.change import Change, Records


def tally_of(records: Records, conductor: str) -> Tally:
    return records.live(Tally).get(conductor) or Tally(id=conductor)


def keep(change: Change, tally: Tally) -> None:
    if tally.stopped and not tally_of(change, tally.id).stopped:
        change.notify(caps.warning(tally), "urgent")
        change.audit(tally.id, SURFACE, "capped", tally.id, tally.stopped, refused=True)
    change.save(tally)


def turn_started(change: Change, conductor: str, event: TurnStarted) -> None:
    if by_person(event.cause, event.origin) and (tally := change.live(Tally).get(conductor)):
        change.save(caps.lifted(tally, event.message))
