"""What a seed stands for: a round's faults, and what each person does. No I/O."""

import itertools
import random
from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.campaign.points import POINTS, SAFEGUARDS

PEOPLE = 3
ROUND_FAULTS = 50
ON_GITLAB, ON_THE_LOCAL_FORGE = "api", "docs"
LAYOUTS = ("single", "host", "single", "host", "cluster")

_PROCESSES = ("daemon", "bot", "supervisor", "worker", "agent")
_ALSO_PROCESSES = {"single": ("bus",), "host": ("bus", "host", "host"), "cluster": ("node",) * 3}
_ALSO_LINKS = {"single": (), "host": ("host", "host"), "cluster": ("bus",)}
_SLACK_CALLS = ("chat.postMessage", "chat.update", "response_url", "reactions.add", "conversations.replies")
_GITLAB_CALLS = ("GET .*/merge_requests", "GET .*/pipelines", "POST .*/merge_requests$", "PUT .*/merge$")
_CALLS = (*(f"slack {call}" for call in _SLACK_CALLS), *(f"gitlab {call}" for call in _GITLAB_CALLS))
_WEIGHTS = {"kill": 18, "term": 10, "pause": 10, "crash": 34, "cut": 8, "429": 6, "5xx": 6, "lost reply": 8}
# Calls on the bus give up after 5 s.
_PAST_THE_TIME_OUTS = 7
_DEEDS = ("talk", "commit", "commit", "draft", "ask", "ask")
_ENDINGS = ("merge", "merge", "race", "overtaken", "kill", "restore")


@dataclass(frozen=True)
class Fault:
    kind: str
    target: str
    # How many turns begin or end first. With none, it strikes during the recovery from the one before.
    steps: int
    # How long a pause or a cut lasts.
    seconds: float
    # Picks among the workers, agents or nodes, or the calls that reach a crash point.
    choice: int


@dataclass(frozen=True)
class Script:
    """One session's life."""

    name: str
    vigne: str
    # The task is to commit a file. Each burst of replies is typed without waiting for an answer.
    bursts: tuple[tuple[str, ...], ...]
    ending: str


@dataclass(frozen=True)
class Round:
    seed: int
    size: int
    without: str = ""

    @property
    def layout(self) -> str:
        return LAYOUTS[0 if self.without else self.seed % len(LAYOUTS)]

    def faults(self) -> Iterator[Fault]:
        """Endless, for one that does not fire is made up for by the next."""
        dice, targets = random.Random(f"{self.seed} faults"), _targets(self.layout)
        while True:
            [kind] = dice.choices(list(targets), [_WEIGHTS[kind] for kind in targets])
            target = dice.choice(targets[kind])
            if self.without:
                kind, target = dice.choice(SAFEGUARDS[self.without].faults)
            steps = 4 if self.without else dice.choice((0, 1, 1, 2, 3))
            seconds = _PAST_THE_TIME_OUTS if dice.random() < 0.1 else round(dice.uniform(0.2, 2.5), 1)
            yield Fault(kind, target, steps, seconds, dice.randrange(1000))

    def scripts(self, person: int) -> Iterator[Script]:
        dice = random.Random(f"{self.seed} person {person}")
        for number in itertools.count():
            vigne, ending = dice.choice((ON_GITLAB, ON_GITLAB, ON_THE_LOCAL_FORGE)), dice.choice(_ENDINGS)
            bursts = [tuple(dice.choices(_DEEDS, k=dice.randint(1, 3))) for _ in range(dice.randint(1, 2))]
            if self.without:
                vigne, ending, bursts = ON_GITLAB, SAFEGUARDS[self.without].ending, [("ask", "draft")]
            if (vigne, ending) == (ON_THE_LOCAL_FORGE, "overtaken"):
                ending = "race"
            yield Script(f"p{person}s{number}", vigne, tuple(bursts), ending)


def divided(seed: int, faults: int, without: str = "") -> list[Round]:
    starts = enumerate(range(0, faults, ROUND_FAULTS))
    return [Round(seed + number, min(ROUND_FAULTS, faults - start), without) for number, start in starts]


def _targets(layout: str) -> dict[str, tuple[str, ...]]:
    processes = (*_PROCESSES, *_ALSO_PROCESSES[layout])
    return {
        "kill": (*processes, "tmux", "spare"),
        "term": processes,
        "pause": processes,
        "crash": tuple(POINTS),
        "cut": ("slack", "gitlab", *_ALSO_LINKS[layout]),
        "429": _CALLS,
        "5xx": _CALLS,
        "lost reply": _CALLS,
    }
