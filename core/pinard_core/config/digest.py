"""`digest` in vignes.yaml."""

from typing import Annotated

from pydantic import AfterValidator, model_validator

from pinard_core.config.reminders import TimeZone, is_off
from pinard_core.config.section import Section
from pinard_core.model.quiet_hours import check_time_of_day


def _time(typed: str) -> str:
    return "" if not typed or is_off(typed) else check_time_of_day(typed)


class Digest(Section):
    # As "09:00". With none, there is no daily digest.
    at: Annotated[str, AfterValidator(_time)] = ""
    # With none, the daemon's clock is meant.
    timezone: TimeZone = ""

    @model_validator(mode="before")
    @classmethod
    def _time_alone(cls, given: object) -> object:
        return {"at": given} if isinstance(given, str) else given
