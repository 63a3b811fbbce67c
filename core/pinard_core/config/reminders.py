"""When people are called: `reminders`, `digest`, and a person's quiet hours."""

import re
import unicodedata
from datetime import UTC, datetime, time, timedelta
from typing import Annotated, NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from pinard_core.config.cron import QUOTES, check_zone
from pinard_core.config.section import Section
from pinard_core.model.errors import UsageError
from pinard_core.model.roles import Person

_BETWEEN = re.compile(r"\s*(?:[-‐–—−~→]+>?|\.\.+|\b(?:to|until|till)\b)\s*")
_CLOCK = re.compile(r"([0-9]{1,2})(?:\s*[:.h]?\s*([0-5][0-9]))?(?::00)?\s*(?:h|([ap])\.?\s*(?:m\.?)?)?")
_UNREADABLE = "Expected two times of day, such as 22:00-07:00 or 10pm-7am"
_AMBIGUOUS = "This could mean morning or evening. Write it like 22:00-07:00 or 10pm-7am"


class _Clock(NamedTuple):
    time: time
    has_half: bool
    # A twelve-hour clock shows this twice a day.
    doubtful: bool


def check_time_of_day(typed: str) -> str:
    """Respell a time as 09:00. With no am or pm, the clock has 24 hours. Raises ValueError."""
    try:
        return f"{_clock(_plain(typed)).time:%H:%M}"
    except ValueError:
        raise ValueError("Expected a time of day, such as 09:00 or 6pm") from None


def _plain(typed: str) -> str:
    text = unicodedata.normalize("NFKC", typed).lower().strip().strip(QUOTES).removeprefix("from").strip()
    return text.replace("midnight", "00:00").replace("noon", "12pm")


def check_quiet_hours(typed: str) -> str:
    """Respell quiet hours as 22:00-07:00. Raises ValueError."""
    if len(ends := _BETWEEN.split(_plain(typed))) != 2:
        raise ValueError(_UNREADABLE)
    start, end = map(_clock, ends)
    mixed = (start.doubtful and end.has_half) or (start.has_half and end.doubtful)
    if mixed or (start.doubtful and end.doubtful and start.time > end.time):
        raise ValueError(_AMBIGUOUS)
    if start.time == end.time:
        raise ValueError("Quiet hours must end at another time than they start")
    return f"{start.time:%H:%M}-{end.time:%H:%M}"


def _clock(text: str) -> _Clock:
    if not (found := _CLOCK.fullmatch(text)):
        raise ValueError(_UNREADABLE)
    hour, minute, half = int(found[1]), int(found[2] or 0), found[3]
    if not (1 <= hour <= 12 if half else (hour, minute) <= (24, 0)):
        raise ValueError(_UNREADABLE)
    doubtful = not half and hour <= 12 and not found[1].startswith("0")
    if half:
        hour = hour % 12 + (12 if half == "p" else 0)
    return _Clock(time(hour % 24, minute), bool(half), doubtful)


def reachable(person: Person, at: datetime) -> datetime:
    """That moment or, if it is in the person's quiet hours, their end."""
    if not person.quiet_hours:
        return at
    start, end = map(time.fromisoformat, person.quiet_hours.split("-"))
    zone = ZoneInfo(person.timezone) if person.timezone else None
    local = at.astimezone(zone)
    now = local.time()
    if not (start <= now < end if start < end else now >= start or now < end):
        return at
    face = datetime.combine(local.date() + timedelta(days=now >= end), end, zone)
    # When the clocks go back they show the end twice, and the first may be past.
    first, second = (face.replace(fold=fold).astimezone(UTC) for fold in (0, 1))
    return first if first > at else second


_OFF = ("off", "never", "none", "no", "false")
_YEAR_SECONDS = 365 * 86400
# Neither an offset nor "EST" follows summer time, and the zone that resembles UTC+2 is two hours behind.
_NO_PLACE = re.compile(r"(UTC|GMT)?_*[-+−]_*[0-9:.]+|[A-Z]{1,2}[SD]T|[CEMP]T", re.IGNORECASE)


def is_off(given: object) -> bool:
    return str(given).strip().lower() in _OFF


def _quiet_hours(typed: str) -> str:
    return "" if not typed or is_off(typed) else check_quiet_hours(typed)


def _zone(typed: str) -> str:
    name = "/".join("_".join(part.split()) for part in typed.strip().strip(QUOTES).split("/"))
    if _NO_PLACE.fullmatch(name):
        raise ValueError("Name a place, such as America/New_York, so that summer time is followed")
    try:
        return name and check_zone(name)
    except UsageError as error:
        cities = [zone for zone in available_timezones() if zone.lower().endswith(f"/{name.lower()}")]
        if len(cities) != 1:
            raise ValueError(f"{error} Expected a name such as Europe/Paris") from None
        return cities[0]


QuietHours = Annotated[str, AfterValidator(_quiet_hours)]
TimeZone = Annotated[str, AfterValidator(_zone)]
Seconds = Annotated[
    float, Field(ge=0, le=_YEAR_SECONDS), BeforeValidator(lambda given: 0 if is_off(given) else given)
]


class Reminders(Section):
    """When an open ask is repeated, escalated and expired. Zero turns one off."""

    repeat_seconds: Seconds = 900
    escalate_seconds: Seconds = 3600
    expire_seconds: Seconds = 14400

    @model_validator(mode="before")
    @classmethod
    def _all_off(cls, given: object) -> object:
        return dict.fromkeys(cls.model_fields, 0) if given is not None and is_off(given) else given


def _time(typed: str) -> str:
    return "" if not typed or is_off(typed) else check_time_of_day(typed)


class Digest(Section):
    shorthand = "at"
    # As "09:00". With none, there is no daily digest.
    at: Annotated[str, AfterValidator(_time)] = ""
    # With none, the daemon's clock is meant.
    timezone: TimeZone = ""
