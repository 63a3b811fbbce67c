"""Whose approval a merge takes, by the paths that it changes."""

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

from pinard_core.model.errors import Refused
from pinard_core.model.record import Record
from pinard_core.model.text import plural

# The `started_by` of a session that a watch started with no click. No person can have this name.
BY_ALERT = "an alert"


def checked(pattern: str) -> str:
    pattern = pattern.strip()
    if not pattern.strip("./") or pattern.startswith("!") or set(pattern) & set("\\{,"):
        raise ValueError("Write one path or pattern, such as db/ or *.sql, with no !, comma, { or backslash")
    return pattern


def matches(pattern: str, path: str) -> bool:
    """Whether the path fits, at any depth unless the pattern starts with / or ./. A folder fits its files."""
    stem = pattern.lower().removeprefix("./").strip("/").replace("**/", "*")
    start = "/" if pattern.startswith(("/", "./")) else "*/"
    # As typed too: a folder may really be called [id].
    return any(fnmatchcase(f"/{path.lower()}/", f"{start}{s}/*") for s in {stem, stem.replace("[", "[[]")})


def matching(patterns: Iterable[str], paths: Iterable[str]) -> list[str]:
    return [path for path in paths if any(matches(pattern, path) for pattern in patterns)]


class Rule(Record):
    # 0: no rule applies, so the `merge` reaction may merge it.
    count: int = 0
    not_spawner: bool = False


class Rules(Record):
    overall: Rule = Rule()
    paths: dict[str, Rule] = {}
    protected: tuple[str, ...] = ()

    def on(self, paths: Sequence[str] | None) -> Rule:
        """The strictest rule that applies to those paths. With the paths unknown, they all do."""
        by_path = [*self.paths.items(), *((pattern, Rule(count=1)) for pattern in self.protected)]
        rules = [self.overall, *(r for pattern, r in by_path if paths is None or matching([pattern], paths))]
        return Rule(count=max(r.count for r in rules), not_spawner=any(r.not_spawner for r in rules))


class Quorum(Record):
    """A rule, applied to one session and today's people."""

    count: int = 0
    # None: any approver. Otherwise only listed people, since nothing else tells two accounts from two people.
    eligible: tuple[str, ...] | None = None
    barred: str = ""
    # Whoever spawned could be any of the approvers, so `count` is one more than the rule's.
    spawner_unknown: bool = False

    def counted(self, names: Iterable[str]) -> tuple[str, ...]:
        known = names if self.eligible is None else (_listed(name, self.eligible) for name in names)
        return tuple(dict.fromkeys(filter(None, known)))

    def met_by(self, names: Iterable[str]) -> bool:
        return len(self.counted(names)) >= max(self.count, 1)

    def objection(self, votes: Sequence[str], name: str) -> str:
        """Why this person's approval would add nothing, or ""."""
        if _listed(name, [self.barred]):
            return "You spawned this session, and its merge takes someone else's approval."
        if not self.counted([name]):
            return (
                f"This merge counts only approvers listed under `people`, and {name} is not one. "
                "Approve it in chat, on the dashboard or from an enrolled laptop."
            )
        if self.counted([*votes, name]) == self.counted(votes) and not self.met_by(votes):
            return "You have already approved this commit. It waits for someone else."
        return ""

    def with_vote(self, votes: Sequence[str], name: str) -> tuple[str, ...]:
        if objection := self.objection(votes, name):
            raise Refused(objection)
        return self.counted([*votes, name])

    def wording(self, votes: Sequence[str]) -> str:
        """Whose approval it takes, for a card. Empty where one click by any approver will do."""
        if self.eligible is None:
            return ""
        given = self.counted(votes)
        sentences = (
            f"It takes {plural(self.count, 'approver')}{self.barred and f' other than {self.barred}'}.",
            "That is one more, as no listed person spawned it." if self.spawner_unknown else "",
            f"So far: {', '.join(given)}." if given else "",
            f"Only {len(self.eligible)} can approve it: add to `people`."
            if len(self.eligible) < self.count
            else "",
        )
        return " ".join(filter(None, sentences))


def quorum(rule: Rule, started_by: str, people: Mapping[str, bool]) -> Quorum:
    """The rule, for one session. `people` tells of each listed person whether they may approve."""
    if rule.count < 2 and not rule.not_spawner:
        return Quorum(count=rule.count)
    # A conductor signs "regisseur for lead".
    spawner = _listed(started_by, people) or _listed(started_by.partition(" for ")[2], people)
    barred = spawner if rule.not_spawner else ""
    by_nobody = started_by == BY_ALERT or started_by.startswith("the schedule ")
    unknown = rule.not_spawner and not spawner and not by_nobody
    eligible = tuple(name for name, approves in people.items() if approves and name != barred)
    return Quorum(count=rule.count + unknown, eligible=eligible, barred=barred, spawner_unknown=unknown)


def _listed(name: str, names: Iterable[str]) -> str:
    return next((other for other in names if other.casefold() == name.casefold()), "")
