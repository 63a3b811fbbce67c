"""Turns a seed into a sequence: a kind of workspace, and the steps of the agent, people and Pinard."""

import random
from dataclasses import dataclass

# One seed in this many is confined, which costs several times as much.
CONFINED_EVERY = 25
TRACKED = ("a.txt", "b.txt")
# Paths in one family get in each other's way. `data/`, `out/` and `*.local` are ignored.
FAMILIES = (
    ("a.txt",),
    ("new.txt",),
    ("data", "data/set.csv"),
    ("out", "out/report.csv"),
    ("docs", "docs/guide.txt"),
    ("notes.local",),
    ("café menu.txt",),
)
IGNORED = ("data/set.csv", "out/report.csv", "notes.local")
PATHS = (*TRACKED, *(path for family in FAMILIES for path in family))

# By weight. PATH is drawn for each step.
AGENT = {
    "commit PATH": 8,
    "commit_link PATH": 2,
    "amend PATH": 3,
    "delete": 1,
    "write PATH": 3,
    "write IGNORED": 4,
    "stage PATH": 2,
    "link_to_checkout": 1,
    "stash PATH": 3,
    "stop rebase": 3,
    "stop merge": 1,
    "stop cherry-pick": 1,
    "abort": 1,
    "resolve": 1,
    "detach PATH": 3,
    "tag": 1,
    "branch": 1,
    "come_back": 1,
    "rename": 2,
    "reset --hard": 2,
    "reset --soft": 1,
    "force_push": 1,
    "nest": 2,
    "nest_empty": 1,
    "add_submodule": 1,
    "commit_in_submodule": 2,
}
USER = {
    "commit PATH": 3,
    "rewind": 4,
    "write PATH": 6,
    "write IGNORED": 4,
    "stage PATH": 1,
    "stash PATH": 1,
    "stop rebase": 2,
    "stop merge": 1,
    "stop cherry-pick": 1,
    "branch": 1,
}
COLLEAGUE = {"push PATH": 3, "push theirs.txt": 5, "force_push theirs.txt": 2}


@dataclass(frozen=True)
class Sequence:
    """Written as `clone: agent commit a.txt; pinard end_turn; pinard kill`."""

    kind: str
    steps: tuple[str, ...]
    seed: int | None = None

    @classmethod
    def parse(cls, text):
        kind, _, steps = text.partition(":")
        return cls(kind.strip(), tuple(step.strip() for step in steps.split(";")))

    def __str__(self):
        return f"{self.kind}: {'; '.join(self.steps)}"

    @property
    def workspace(self):
        return self.kind.removesuffix("+submodule")


def of_seed(seed):
    dice = _Dice(seed)
    kind = dice.pick({"worktree": 1, "clone": 1})
    kind = "confined" if seed % CONFINED_EVERY == 4 else kind
    kind += "+submodule" if dice.chance(0.06) else ""
    steps = dice.turn(dice.pick({"agent commit PATH": 7, "agent commit_link PATH": 2, "": 1}))
    for _ in range(dice.pick({1: 6, 2: 3, 3: 1})):
        steps += dice.pick({dice.merge: 5, dice.removal: 2, dice.undo: 4, dice.park: 1})()
    return Sequence(kind, tuple(map(dice.filled, steps)), seed)


class _Dice:
    def __init__(self, seed):
        self._random = random.Random(seed)
        self._family = self._random.choice(FAMILIES)
        self._ended = False

    def chance(self, share):
        return self._random.random() < share

    def pick(self, weights):
        return self._random.choices(list(weights), list(weights.values()))[0]

    def filled(self, step):
        """Most paths come from one family, so that the agent's and the user's often meet."""
        path = self._random.choice(self._family if self.chance(0.7) else PATHS)
        ignored = [name for name in self._family if name in IGNORED] or IGNORED
        return step.replace("PATH", path).replace("IGNORED", self._random.choice(ignored))

    def _some(self, who, actions, counts):
        return [f"{who} {self.pick(actions)}" for _ in range(self.pick(counts))]

    def _maybe(self, share, *steps):
        return list(steps) if self.chance(share) else []

    def _colleague(self, share):
        return self._maybe(share, f"colleague {self.pick(COLLEAGUE)}")

    def _alive(self):
        ended, self._ended = self._ended, False
        return ["pinard restore"] if ended else []

    def turn(self, first="", end="pinard end_turn"):
        work = self._some("agent", AGENT, {0: 3, 1: 4, 2: 2, 3: 1} if first else {1: 3, 2: 4, 3: 2})
        return [*self._alive(), *([first] if first else []), *work, *self._colleague(0.15), end]

    def merge(self):
        steps = self.turn("agent commit PATH") if self._ended else []
        steps += self._some("user", USER, {0: 2, 1: 5, 2: 3}) + self._colleague(0.1)
        steps += [*self._maybe(0.3, "pinard poll"), "pinard approve"]
        # Whatever was in the way is often cleared, and the merge then has another chance.
        steps += self._maybe(
            0.5, "user tidy", *self._maybe(0.2, "user rewind"), "pinard poll", "pinard approve"
        )
        self._ended = True
        return steps

    def removal(self):
        steps = self.turn(end="pinard kill") if self._ended or self.chance(0.4) else ["pinard kill"]
        steps += self._maybe(0.2, "user gc") + self._some("user", USER, {0: 4, 1: 1}) + self._colleague(0.1)
        return [*steps, "pinard restore"]

    def undo(self):
        steps = self.turn() if self._ended or self.chance(0.5) else []
        steps += self._maybe(0.3, f"by_hand write {self.pick({'PATH': 2, 'IGNORED': 1})}")
        steps += [*self._colleague(0.15), "pinard undo"]
        return steps + self._maybe(0.2, "pinard undo") + self._maybe(0.3, "pinard redo")

    def park(self):
        return [*self._alive(), "pinard park", *self._maybe(0.5, "by_hand write PATH"), *self.turn()]
