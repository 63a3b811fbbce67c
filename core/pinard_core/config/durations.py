"""A length of time, as people type it."""

import re
from datetime import timedelta

from pinard_core.model.errors import UsageError
from pinard_core.model.text import clip, plural

_MOST_CHARACTERS = 60
_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
    **dict.fromkeys(("w", "week", "weeks"), 604800),
}
_AMOUNT = re.compile(r"([0-9]{1,6}(?:[.,][0-9]{1,2})?|an?(?= )) ?([a-z]+) ?(?:and )?")


def duration(typed: str) -> timedelta:
    """Read a time such as 30m, 1h30, 2 days or an hour. A bare number could be any, so it is refused."""
    text = re.sub(r"(?<=[0-9]h)([0-5][0-9])$", r"\1m", " ".join(typed.lower().split()))
    amounts = _AMOUNT.findall(text) if len(text) <= _MOST_CHARACTERS else []
    if not amounts or _AMOUNT.sub("", text) or any(unit not in _SECONDS for _, unit in amounts):
        raise UsageError(f"'{clip(text, 40)}' is not a length of time. Give a unit: 30m, 2h or 1d.")
    counts = ((1 if n[0] == "a" else float(n.replace(",", ".")), unit) for n, unit in amounts)
    return timedelta(seconds=sum(count * _SECONDS[unit] for count, unit in counts))


_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))


def span(time: timedelta) -> str:
    seconds = int(time.total_seconds())
    unit, length = next((row for row in _UNITS if seconds >= 2 * row[1]), ("second", 1))
    return plural(seconds // length, unit)
