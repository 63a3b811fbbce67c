"""When a crontab line is due. Slots are instants in UTC, which clock changes cannot confuse."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import count
from zoneinfo import ZoneInfo, available_timezones

from pinard_core.model.errors import UsageError
from pinard_core.model.names import pick
from pinard_core.model.text import clip, plural

_MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_RANGES = {
    "minute": "0-59",
    "hour": "0-23",
    "day-of-month": "1-31, and a day that the month has",
    "month": "1-12 or jan-dec",
    "day-of-week": "0-7 or sun-sat",
}
_LONGEST = 400
# What chat programs and word processors put around a line, or in place of its hyphens.
QUOTES = "\"'`“”„‘’«»"
_RETYPED = str.maketrans("–‑−", "---")


@dataclass(frozen=True)
class Timetable:
    # As `check_cron` returns it.
    cron: str
    zone: tzinfo

    def slots(self, after: datetime) -> Iterator[datetime]:
        # In the first pass of a repeated hour, the whole second pass is still to come.
        offset = after.astimezone(self.zone).replace(fold=1).utcoffset() or timedelta()
        for slot in self._instants((after.astimezone(UTC) + offset).replace(tzinfo=None)):
            if slot > after:
                yield (after := slot)

    def next(self, after: datetime) -> datetime | None:
        return next(self.slots(after), None)

    def _instants(self, start: datetime) -> Iterator[datetime]:
        """Due times. As in cron, a fixed time runs once whatever the clocks do; a wildcard follows them."""
        from cronsim import CronSim

        line = _MACROS.get(self.cron, self.cron)
        fixed = not any(field.startswith("*") for field in line.split()[:2])
        repeats: deque[datetime] = deque()
        # cronsim is given no zone: it loses slots where clocks change by half an hour.
        for face in CronSim(line, start):
            first, second = self._passes(face)
            if first > second:
                if not fixed:
                    continue
                first = self._end_of_gap(face)
            while repeats and repeats[0] < first:
                yield repeats.popleft()
            yield first
            if second > first and not fixed:
                repeats.append(second)

    def _passes(self, face: datetime) -> tuple[datetime, datetime]:
        """When clocks show this: twice the same on most days, and falling if they skip it."""
        first, second = (face.replace(tzinfo=self.zone, fold=fold).astimezone(UTC) for fold in (0, 1))
        return first, second

    def _end_of_gap(self, face: datetime) -> datetime:
        later = (self._passes(face + timedelta(minutes=minutes)) for minutes in count())
        return next(first for first, second in later if first <= second)


def check_cron(typed: str) -> str:
    """The line in its plain form."""
    from cronsim import CronSim, CronSimError

    fields = typed.strip().strip(QUOTES).translate(_RETYPED).split()
    line = " ".join(fields)
    if line.startswith("@"):
        return pick("cron shorthand", line, _MACROS)
    wrong = f"'{clip(line, 60)}' is not a cron line"
    if len(line) > _LONGEST:
        raise UsageError(f"{wrong}: the limit is {_LONGEST} characters.")
    if len(fields) != len(_RANGES):
        raise UsageError(
            f"{wrong}: it has {plural(len(fields), 'field')}, and needs five ({', '.join(_RANGES)}), "
            'such as "0 9 * * 1-5".'
        )
    try:
        next(CronSim(line, datetime(2000, 1, 1, tzinfo=UTC)))
    except CronSimError as error:
        field = str(error).removeprefix("Bad ")
        raise UsageError(f"{wrong}: its {field} must be {_RANGES[field]}, with ranges rising.") from None
    except StopIteration:
        raise UsageError(f"{wrong}: there is no such day.") from None
    return line


def in_words(cron: str) -> str:
    """A checked line as a phrase, such as "At 09:00 on Monday through Friday"."""
    from cronsim import CronSim

    return CronSim(_MACROS.get(cron, cron), datetime(2000, 1, 1, tzinfo=UTC)).explain()


def check_zone(name: str) -> str:
    # Listing the zones reads hundreds of files, so it is kept for a name that is not exact.
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        return pick("time zone", name, available_timezones())
