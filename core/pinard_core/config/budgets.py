"""`budgets` in vignes.yaml."""

import re
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field

from pinard_core.config.reminders import TimeZone
from pinard_core.config.section import Section
from pinard_core.model.record import Record
from pinard_core.model.sessions import Usage, dollars

Scope = Literal["session", "vigne", "person", "day"]
SCOPES: tuple[Scope, ...] = get_args(Scope)
_HOW = "Write it as in $5, 5 USD or 2M tokens"
_AMOUNT = re.compile(
    r"(?P<before>[^\d.-]*?) ?(?P<number>\.?\d(?:[\d,._' ]*\d)?) ?"
    r"(?:(?P<scale>thousand|million|billion|[kmb])(?= |$|tok|usd))? ?(?P<after>\D*)"
)
_NUMBER = re.compile(r"(\d*|[1-9]\d{0,2}([,_' ]\d{3})+)(\.\d+)?")
_SCALES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "b": 1e9, "billion": 1e9}
_UNITS: dict[str, Literal["usd", "tokens"]] = {
    **dict.fromkeys(("$", "us$", "$us", "usd", "$usd", "usd$", "dollar", "dollars", "usdollars"), "usd"),
    **dict.fromkeys(("token", "tokens"), "tokens"),
}


class Amount(Record):
    value: float
    unit: Literal["usd", "tokens"]

    def of(self, usage: Usage) -> float | None:
        return usage.usd if self.unit == "usd" else usage.tokens

    def words(self, value: float) -> str:
        return dollars(value) if self.unit == "usd" else f"{value:,.0f} tokens"


def parse_amount(typed: str) -> Amount:
    if not (found := _AMOUNT.fullmatch(" ".join(typed.lower().split()).strip("\"'“”‘’"))):
        raise ValueError(f"'{typed}' is not a budget. {_HOW}")
    number, unit = found["number"], (found["before"] + found["after"]).replace(" ", "")
    if unit not in _UNITS:
        raise ValueError(f"'{typed}' has {'an unknown' if unit else 'no'} unit. {_HOW}")
    # Much of the world writes a thousand as 1.000.
    if not _NUMBER.fullmatch(number) or (re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", number) and not found["scale"]):
        raise ValueError(f"'{typed}' can be read in two ways. Write numbers as in 1500 or 1.50")
    value = float(re.sub("[,_' ]", "", number)) * _SCALES.get(found["scale"], 1)
    if not 0 < value < 1e15 or (_UNITS[unit] == "tokens" and value < 1):
        raise ValueError(f"'{typed}' is out of range. For no budget, leave it out; to stop work, use freeze")
    return Amount(value=value, unit=_UNITS[unit])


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
