"""What was used on each day, and the budgets that cover a session."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Literal

from pinard_core.config.budgets import SCOPES, Amount, Scope
from pinard_core.model.commands import Query
from pinard_core.model.errors import UsageError
from pinard_core.model.names import digest, pick
from pinard_core.model.record import ReadOnDemand, Record, Stored
from pinard_core.model.sessions import Session, Usage, dollars
from pinard_core.model.text import plural

MOST_DAYS = 366
# The answer is one message on the bus.
MOST_ROWS = 500
_WORDS: dict[str, Scope] = {
    **{word: scope for scope in SCOPES for word in (scope, f"{scope}s")},
    "project": "vigne",
    "projects": "vigne",
    "people": "person",
}


class Line(Record):
    """What one session used on one day."""

    session: str
    # Empty for a conductor, which serves every project and person.
    vigne: str
    person: str
    day: str
    usage: Usage = Usage()

    def name(self, scope: Scope) -> str:
        return {"session": self.session, "vigne": self.vigne, "person": self.person, "day": self.day}[scope]


class Day(Stored):
    """What was used on one day. Its id is its date."""

    table = "spending"

    lines: dict[str, Line] = {}
    # Agents of which people have been told that a budget cannot count them.
    unmetered: tuple[str, ...] = ()
    over: bool = False

    @property
    def ended(self) -> bool:
        return self.over


class Spent(Record):
    name: str
    usage: Usage
    # Some of it was not reported, so the true figure is higher.
    tokens_partial: bool
    usd_partial: bool

    @property
    def tokens(self) -> str:
        count = self.usage.tokens
        return "unknown" if count is None else f"{'at least ' * self.tokens_partial}{count:,}"

    @property
    def cost(self) -> str:
        usd = self.usage.usd
        return "unknown" if usd is None else f"{'at least ' * self.usd_partial}{dollars(usd)}"

    @property
    def words(self) -> str:
        cost = "cost unknown" if self.usage.usd is None else self.cost
        return f"{cost}, {'tokens unknown' if self.usage.tokens is None else f'{self.tokens} tokens'}"


class CostQuery(Query):
    verb = "cost"

    # Empty: every scope.
    by: Scope | Literal[""] = ""
    days: int = 7


class Costs(Record):
    days: int
    total: Spent
    rows: dict[Scope, tuple[Spent, ...]]
    # By scope: the rows past the limit, which the total still counts.
    left_out: dict[Scope, int]

    @property
    def title(self) -> str:
        period = "Today" if self.days == 1 else f"The last {plural(self.days, 'day')}"
        return f"{period}: {self.total.words if any(self.rows.values()) else 'no turn has ended'}"


def line_of(session: Session, day: str) -> Line:
    vigne, person = ("", "") if session.conducts else (session.vigne, session.started_by)
    # A conductor's spawn is signed "CONDUCTOR for PERSON".
    return Line(session=session.id, vigne=vigne, person=person.rpartition(" for ")[2], day=day)


def charged(day: Day, session: Session, usage: Usage) -> Day:
    line = day.lines.get(session.id) or line_of(session, day.id)
    return day.but(lines=day.lines | {session.id: line.but(usage=line.usage.plus(usage))})


def summed(name: str, lines: Iterable[Line]) -> Spent:
    usages = [line.usage for line in lines]
    return Spent(
        name=name,
        usage=reduce(Usage.plus, usages, Usage()),
        tokens_partial=any(usage.tokens is None for usage in usages),
        usd_partial=any(usage.usd is None for usage in usages),
    )


def grouped(lines: Iterable[Line], scope: Scope) -> list[Spent]:
    """The totals by that scope. The newest day, or the costliest of anything else, comes first."""
    groups = defaultdict(list)
    for line in lines:
        groups[line.name(scope) or "(conductors)"].append(line)
    rows = [summed(name, group) for name, group in sorted(groups.items(), reverse=scope == "day")]
    if scope == "day":
        return rows
    return sorted(rows, key=lambda row: (-(row.usage.usd or 0), -(row.usage.tokens or 0)))


def costs(lines: Sequence[Line], query: CostQuery) -> Costs:
    rows = {scope: grouped(lines, scope) for scope in SCOPES if query.by in ("", scope)}
    return Costs(
        days=query.days,
        total=summed("total", lines),
        rows={scope: tuple(found[:MOST_ROWS]) for scope, found in rows.items()},
        left_out={scope: len(found[MOST_ROWS:]) for scope, found in rows.items()},
    )


def check_days(days: int) -> int:
    if not 1 <= days <= MOST_DAYS:
        raise UsageError(f"Cost covers from 1 to {MOST_DAYS} days.")
    return days


def narrowed(query: CostQuery, typed: str) -> CostQuery:
    """Reads words such as `by project`, `today` and `person 30 days`."""
    words = [word.strip("-—–,.`") for word in typed.lower().replace("=", " ").split()]
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        if word.isdecimal():
            query = query.but(days=check_days(int(word[:9])))
        elif word == "today":
            query = query.but(days=1)
        elif word in ("day", "days") and before != "by" and (before.isdecimal() or after.isdecimal()):
            continue
        elif word not in ("by", "per", "last", ""):
            query = query.but(by=_WORDS[pick("grouping", word, _WORDS)])
    return query


_WARNING_SHARE = 0.8


class BudgetState(ReadOnDemand):
    """What has been said and decided about one budget."""

    table = "purses"

    # The setting that people were warned about, so that a new one gets a warning of its own.
    warned: float = 0
    # What someone allowed, past the setting.
    ceiling: float = 0


@dataclass(frozen=True)
class Budget:
    """One session's budget, or today's for one vigne, one person or everyone."""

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

    def limit(self, state: BudgetState) -> float:
        return max(self.amount.value, state.ceiling)

    def used_of_limit(self, state: BudgetState) -> str:
        return f"{self.amount.words(self.spent)} of {self.amount.words(self.limit(state))}"


def budgets(settings: Mapping[Scope, Amount], sessions: Collection[Session], today: Day) -> Iterator[Budget]:
    """The budgets that cover any of the sessions."""
    lines = [line_of(session, today.id) for session in sessions]
    usages = {session.id: session.usage for session in sessions}
    for scope, amount in settings.items():
        for name in dict.fromkeys(filter(None, (line.name(scope) for line in lines))):
            if scope == "session" and Session.hides(name):
                continue
            if scope == "session":
                day, usage = "", usages[name]
            else:
                day = today.id
                usage = summed(name, (ln for ln in today.lines.values() if ln.name(scope) == name)).usage
            covered = tuple(line.session for line in lines if line.name(scope) == name)
            if scope == "session":
                covered += tuple(session.id for session in sessions if session.paid_by == name)
            # Rounded, or ten turns of ten cents would fall short of a dollar.
            yield Budget(scope, name, day, amount, round(amount.of(usage) or 0, 6), covered)
