"""Budgets: which of them cover a session, and how much of each is used."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar

from pinard_core.config.budgets import Amount, Scope
from pinard_core.model.names import digest
from pinard_core.model.record import Stored
from pinard_core.model.sessions import Session
from pinard_core.model.spending import Day, line_of, summed

_WARNING_SHARE = 0.8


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
