"""`reminders` in vignes.yaml, and a person's quiet hours."""

import re
from typing import Annotated
from zoneinfo import available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from pinard_core.config.section import Section
from pinard_core.config.zones import check_zone
from pinard_core.model.cron import QUOTES
from pinard_core.model.errors import UsageError
from pinard_core.model.quiet_hours import check_quiet_hours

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
    """Zero turns one off."""

    repeat_seconds: Seconds = 900
    escalate_seconds: Seconds = 3600
    expire_seconds: Seconds = 14400

    @model_validator(mode="before")
    @classmethod
    def _all_off(cls, given: object) -> object:
        return dict.fromkeys(cls.model_fields, 0) if given is not None and is_off(given) else given
