"""Budgets: which of them cover a session, and how much of each is used."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal

from pinard_core.model.names import digest
from pinard_core.model.record import Record, Stored
from pinard_core.model.sessions import Session
from pinard_core.model.spending import Day, Scope, dollars, line_of, summed
from pinard_core.model.usage import Usage

_WARNING_SHARE = 0.8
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


class Purse(Stored):
    """What has been said and decided about one budget."""

    table: ClassVar[str] = "purses"

    # The setting that people were warned about, so that a new one gets a warning of its own.
    warned: float = 0
    # What someone allowed, past the setting.
    ceiling: float = 0

    @property
    def ended(self) -> bool:
        return True


@dataclass(frozen=True)
class Budget:
    """One session's, or today's for one vigne, one person or everyone."""

    scope: Scope
    name: str
    day: str
    amount: Amount
    spent: float
    sessions: tuple[str, ...]

    @property
    def id(self) -> str:
        return digest(f"{self.scope} {self.name} {self.day} {self.amount.unit}")

    @property
    def title(self) -> str:
        if self.scope == "session":
            return f"The budget of {self.name}"
        return "Today's budget" if self.scope == "day" else f"Today's budget for {self.name}"

    @property
    def is_low(self) -> bool:
        return self.spent >= round(_WARNING_SHARE * self.amount.value, 6)

    def limit(self, purse: Purse) -> float:
        return max(self.amount.value, purse.ceiling)

    def standing(self, purse: Purse) -> str:
        return f"{self.amount.words(self.spent)} of {self.amount.words(self.limit(purse))}"


def budgets(settings: Mapping[Scope, Amount], sessions: Collection[Session], today: Day) -> Iterator[Budget]:
    """Those that cover any of the sessions."""
    lines = [line_of(session, today.id) for session in sessions]
    usages = {session.id: session.usage for session in sessions}
    for scope, amount in settings.items():
        for name in dict.fromkeys(filter(None, (line.name(scope) for line in lines))):
            if scope == "session":
                day, usage = "", usages[name]
            else:
                day = today.id
                usage = summed(name, (ln for ln in today.lines.values() if ln.name(scope) == name)).usage
            covered = tuple(line.session for line in lines if line.name(scope) == name)
            # Rounded, or ten turns of ten cents would fall short of a dollar.
            yield Budget(scope, name, day, amount, round(amount.of(usage) or 0, 6), covered)
