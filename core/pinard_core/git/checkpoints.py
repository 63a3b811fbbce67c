"""A session's two piles of saved states, as git refs, and how each step moves states between them."""

from collections.abc import Mapping
from typing import NamedTuple

from pinard_core.model.errors import Refused

KEPT_CHECKPOINTS = 20
KEPT_UNDONE = 100

# By ref: its new commit, or "" to delete it.
Updates = dict[str, str]


class Pile(NamedTuple):
    prefix: str
    # By number, rising with time. A number is left out for each turn whose checkpoint failed.
    commits: Mapping[int, str]
    most: int

    @property
    def top(self) -> str:
        return self.commits[max(self.commits)] if self.commits else ""

    def ref(self, above_top: int = 0) -> str:
        return f"{self.prefix}/{max(self.commits, default=0) + above_top}"

    def pushed(self, *commits: str, missed: int = 0) -> Updates:
        dropped = sorted(self.commits)[: max(0, len(self.commits) + len(commits) - self.most)]
        added = {self.ref(place): commit for place, commit in enumerate(commits, 1 + missed)}
        return {f"{self.prefix}/{number}": "" for number in dropped} | added


class Step(NamedTuple):
    to: str
    # The ref that keeps the state being left.
    kept: str
    updates: Updates


def checkpoints_of(session: str) -> str:
    return f"refs/pinard/checkpoints/{session}"


def undone_of(session: str) -> str:
    return f"refs/pinard/undone/{session}"


def with_missed(turns: Pile, missed: int, now: str) -> Pile:
    """The turns, where `now` stands in for the last of `missed` turns that ended with no checkpoint."""
    if not missed or now == turns.top:
        return turns
    return turns._replace(commits={**turns.commits, max(turns.commits, default=0) + missed: now})


def back(turns: Pile, undone: Pile, now: str) -> Step | None:
    """Plan an undo. `now` stands in for the last checkpoint, since it has any edits made by hand too."""
    if len(turns.commits) < 2:
        return None
    if not (to := turns.commits.get(max(turns.commits) - 1)):
        raise Refused(
            "No checkpoint could be made of the turn before the last, so an undo would take back more than "
            "one turn. Nothing was changed. Ask the agent to take its change back."
        )
    return Step(to, undone.ref(1), {turns.ref(): ""} | undone.pushed(now))


def forward(turns: Pile, undone: Pile, now: str) -> Step | None:
    """Plan a redo."""
    if not undone.commits:
        return None
    step = onto(turns, now, undone.top)
    return step._replace(updates={undone.ref(): ""} | step.updates)


def onto(turns: Pile, now: str, to: str) -> Step:
    """Plan a step to a new checkpoint. `now` becomes one unless it is the last, so an undo returns to it."""
    left = () if now == turns.top else (now,)
    return Step(to, turns.ref(len(left)), turns.pushed(*left, to))


def completed(step: Step, made: Pile, turns: Pile, to: str) -> Step:
    """The step, ending at `to`, and with a ref for each of `turns` that has none in `made`."""
    updates = dict(step.updates)
    for number in turns.commits.keys() - made.commits.keys():
        updates.setdefault(f"{turns.prefix}/{number}", turns.commits[number])
    # An undo ends at the turn below the top, and a redo at the last ref that it adds.
    last = turns.ref(-1) if turns.ref() in step.updates else list(step.updates)[-1]
    return Step(to, step.kept, updates | {last: to})
