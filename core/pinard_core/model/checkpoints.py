"""A session's two piles of saved states, as git refs, and how each step moves states between them."""

from collections.abc import Mapping
from typing import NamedTuple

KEPT_CHECKPOINTS = 20
KEPT_UNDONE = 100

# By ref: its new commit, or "" to delete it.
Updates = dict[str, str]


class Pile(NamedTuple):
    prefix: str
    # By number, rising with time.
    commits: Mapping[int, str]
    most: int

    @property
    def top(self) -> str:
        return self.commits[max(self.commits)] if self.commits else ""

    def ref(self, above_top: int = 0) -> str:
        return f"{self.prefix}/{max(self.commits, default=0) + above_top}"

    def pushed(self, *commits: str) -> Updates:
        dropped = sorted(self.commits)[: max(0, len(self.commits) + len(commits) - self.most)]
        added = {self.ref(place): commit for place, commit in enumerate(commits, 1)}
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


def back(turns: Pile, undone: Pile, now: str) -> Step | None:
    """`now` stands in for the last checkpoint, since it has any edits made by hand as well."""
    if len(turns.commits) < 2:
        return None
    to = turns.commits[sorted(turns.commits)[-2]]
    return Step(to, undone.ref(1), {turns.ref(): ""} | undone.pushed(now))


def forward(turns: Pile, undone: Pile, now: str) -> Step | None:
    """`now` becomes a checkpoint unless it is the last one, so that an undo returns to it."""
    if not undone.commits:
        return None
    left = () if now == turns.top else (now,)
    return Step(undone.top, turns.ref(len(left)), {undone.ref(): ""} | turns.pushed(*left, undone.top))
