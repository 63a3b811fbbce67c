"""`budgets` in vignes.yaml."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from pinard_core.config.reminders import TimeZone
from pinard_core.config.section import Section
from pinard_core.model.budgets import Amount, parse_amount
from pinard_core.model.spending import SCOPES, Scope


def _checked(given: object) -> str:
    if str(given).strip().lower() in ("", "off", "none", "false", "unlimited"):
        return ""
    parse_amount(str(given))
    return str(given)


Limit = Annotated[str, BeforeValidator(_checked)]


class Budgets(Section):
    # For a session's whole life. The other three are for a day.
    session: Limit = ""
    vigne: Limit = ""
    person: Limit = ""
    day: Limit = ""
    # Where a day ends at midnight. By default the daemon's own.
    timezone: TimeZone = ""
    # The first wait after a provider's rate limit or outage.
    retry_seconds: float = Field(default=30, gt=0, le=86400)

    @property
    def amounts(self) -> dict[Scope, Amount]:
        return {scope: parse_amount(typed) for scope in SCOPES if (typed := getattr(self, scope))}
