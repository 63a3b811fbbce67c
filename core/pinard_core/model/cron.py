"""When a crontab line is due. Slots are instants in UTC, which clock changes cannot confuse."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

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
        from cronsim import CronSim

        for local in CronSim(_MACROS.get(self.cron, self.cron), after.astimezone(self.zone)):
            # In the hour that autumn repeats, cronsim can answer with a time from the first pass.
            if (slot := local.astimezone(UTC)) > after:
                yield (after := slot)

    def next(self, after: datetime) -> datetime | None:
        return next(self.slots(after), None)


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
