"""The news that waits for a conductor, and when it becomes a turn."""

from collections import Counter
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import ClassVar

from pinard_core.model.record import Record, Stored
from pinard_core.model.sessions import Session
from pinard_core.model.text import plural

MOST_ITEMS = 30
_MOST_ROWS = 40


class Item(Record):
    text: str
    # Otherwise it waits, as background for the next one that does.
    wakes: bool = False


class Hearing(Stored):
    """Its id is the conductor's."""

    table: ClassVar[str] = "hearings"

    items: tuple[Item, ...] = ()
    left_out: int = 0
    # When the first item came that starts a turn.
    since: datetime | None = None
    # By stream, the last message kept. Only that one can come again, as consumers give one at a time.
    last: dict[str, int] = {}

    @property
    def sessions_needed(self) -> list[str]:
        return [self.id]


def heard(hearing: Hearing, item: Item, stream: str, sequence: int, now: datetime) -> Hearing:
    if hearing.last.get(stream) == sequence:
        return hearing
    items = [*hearing.items, item]
    if full := len(items) > MOST_ITEMS:
        items.remove(next((old for old in items if not old.wakes), items[0]))
    return hearing.but(
        items=tuple(items),
        left_out=hearing.left_out + full,
        since=hearing.since or (now if item.wakes else None),
        last=hearing.last | {stream: sequence},
    )


def due(hearing: Hearing, batch_seconds: float) -> datetime | None:
    return hearing.since + timedelta(seconds=batch_seconds) if hearing.since else None


def told(hearing: Hearing) -> Hearing:
    return Hearing(id=hearing.id, last=hearing.last)


def bulletin(hearing: Hearing, conductor: Session, workers: Collection[Session]) -> str:
    sections = {
        "For your judgement": [item.text for item in hearing.items if item.wakes],
        "For background": [item.text for item in hearing.items if not item.wakes],
        "Left out": [plural(hearing.left_out, "older item")] if hearing.left_out else [],
        "Sessions now": _overview(conductor, workers),
    }
    parts = ("\n".join([f"## {title}", *lines]) for title, lines in sections.items() if lines)
    return "\n\n".join(["News from Pinard", *parts])


def _overview(conductor: Session, workers: Collection[Session]) -> list[str]:
    if conductor.post == "maitre":
        rows = [f"{s.id}: {s.status}" for s in workers if s.parcelle == conductor.parcelle]
    else:
        counts = Counter((s.parcelle, s.status) for s in workers)
        rows = [f"{parcelle}: {count} {status}" for (parcelle, status), count in sorted(counts.items())]
    more = [f"and {len(rows) - _MOST_ROWS} more"] if len(rows) > _MOST_ROWS else []
    return [*rows[:_MOST_ROWS], *more] or ["None."]
