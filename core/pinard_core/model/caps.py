"""The caps that stop a conductor that loops."""

from datetime import datetime, timedelta
from typing import ClassVar, Literal

from pinard_core.model.record import Stored

Cost = Literal["spawns", "messages", "turns"]

_WINDOW = timedelta(hours=1)


class Tally(Stored):
    """What one conductor has done lately. Its id is the conductor's."""

    table: ClassVar[str] = "tallies"

    spent: tuple[tuple[Cost, datetime], ...] = ()
    # The id of the newest turn's message, and the calls made in that turn.
    turn: str = ""
    calls: int = 0
    # The cap that stopped it. Time does not lift this, or a loop would go on at the cap's pace.
    stopped: str = ""


def lifted(tally: Tally, turn: str) -> Tally:
    """Once a person has begun that turn. The turn in which it was stopped does not count."""
    return Tally(id=tally.id) if tally.stopped and turn != tally.turn else tally


def called(tally: Tally, turn: str, most: int, *, by_person: bool) -> Tally:
    """With one more call. It can overtake the news that its turn has begun."""
    if turn != tally.turn:
        tally = (lifted(tally, turn) if by_person else tally).but(turn=turn, calls=0)
    tally = tally.but(calls=tally.calls + 1)
    return tally.but(stopped=f"{most} calls in a turn") if tally.calls > most and not tally.stopped else tally


def charged(tally: Tally, cost: Cost, most: int, now: datetime) -> Tally:
    """With one more of that cost, or else stopped."""
    if tally.stopped:
        return tally
    recent = tuple((kind, at) for kind, at in tally.spent if at > now - _WINDOW)
    if sum(kind == cost for kind, _ in recent) >= most:
        return tally.but(stopped=f"{most} {cost} an hour")
    return tally.but(spent=(*recent, (cost, now)))


def refusal(tally: Tally) -> str:
    return (
        f"You have reached your cap of {tally.stopped}, and the team has been told. "
        "End your turn: your tools are off until a person writes to you."
    )


def warning(tally: Tally) -> str:
    return (
        f"{tally.id} has reached its cap of {tally.stopped}, and may be in a loop. It is stopped, and the "
        f"workers carry on. To let it go on, write to it: send {tally.id} TEXT"
    )
