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
FEATURES = ("discord", "popups", "schedules", "issues", "conductors", "sandbox", "reviews", "power")
# These start sessions. The others touch every session of their round.
WAYS = ("schedules", "issues", "conductors")

# The disk and the decoys are this machine's.
_ON_ONE_MACHINE = {"sandbox", "power"}
_PROCESSES = ("daemon", "bot", "supervisor", "worker", "agent")
_ALSO_PROCESSES = {"single": ("bus",), "host": ("bus", "host", "host"), "cluster": ("node",) * 3}
_ALSO_LINKS = {"single": (), "host": ("host", "host"), "cluster": ("bus",)}
_CHAT_CALLS = {
    "slack": ("chat.postMessage", "chat.update", "response_url", "reactions.add", "conversations.replies"),
    "discord": ("create_message", "update_message", "create_thread", "add_reaction", "list_messages"),
}
_GITLAB_CALLS = ("GET .*/merge_requests", "GET .*/pipelines", "POST .*/merge_requests$", "PUT .*/merge$")
_SIGNALS, _FAILED_CALLS = ("kill", "term", "pause"), ("429", "5xx", "lost reply")
# Beside each feature's crash points.
_AIMED = {
    "discord": [
        ("cut", "discord"),
        *itertools.product(_FAILED_CALLS, (f"discord {call}" for call in _CHAT_CALLS["discord"])),
    ],
    "popups": [("cut", "desktop"), *itertools.product(_SIGNALS, ["desktop"])],
    "issues": [*itertools.product(_FAILED_CALLS, ("gitlab GET .*/issues", "gitlab PUT .*/issues/"))],
    "conductors": [*itertools.product(_SIGNALS, ["conductor"])],
    "sandbox": [*itertools.product(_SIGNALS, ["sandbox"])],
    "reviews": [*itertools.product(_SIGNALS, ["reviewer"])],
    "power": [("power cut", "machine")],
}
# For each of a round's features, the share of its faults that is aimed there.
_AIMED_SHARE = 0.15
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
    # "command", or one of WAYS.
    way: str = "command"
    # A schedule waits for its slot, or is run by hand.
    by_the_clock: bool = False


@dataclass(frozen=True)
class Round:
    seed: int
    size: int
    without: str = ""
    features: tuple[str, ...] = ()

    @property
    def layout(self) -> str:
        single = self.without or _ON_ONE_MACHINE.intersection(self.features)
        return LAYOUTS[0 if single else self.seed % len(LAYOUTS)]

    @property
    def chat(self) -> str:
        return "discord" if "discord" in self.features else "slack"

    def faults(self) -> Iterator[Fault]:
        """Endless, for one that does not fire is made up for by the next."""
        dice, targets = random.Random(f"{self.seed} faults"), _targets(self.layout, self.chat)
        while True:
            [kind] = dice.choices(list(targets), [_WEIGHTS[kind] for kind in targets])
            target = dice.choice(targets[kind])
            for feature in self.features:
                if dice.random() < _AIMED_SHARE:
                    kind, target = dice.choice(aimed_at(feature))
            if self.without:
                kind, target = dice.choice(SAFEGUARDS[self.without].faults)
            steps = 4 if self.without else dice.choice((0, 1, 1, 2, 3))
            seconds = _PAST_THE_TIME_OUTS if dice.random() < 0.1 else round(dice.uniform(0.2, 2.5), 1)
            yield Fault(kind, target, steps, seconds, dice.randrange(1000))

    def scripts(self, person: int) -> Iterator[Script]:
        dice = random.Random(f"{self.seed} person {person}")
        ways = [*(way for way in WAYS * 2 if way in self.features), "command"]
        for number in itertools.count():
            vigne, ending = dice.choice((ON_GITLAB, ON_GITLAB, ON_THE_LOCAL_FORGE)), dice.choice(_ENDINGS)
            bursts = [tuple(dice.choices(_DEEDS, k=dice.randint(1, 3))) for _ in range(dice.randint(1, 2))]
            if self.without:
                vigne, ending, bursts = ON_GITLAB, SAFEGUARDS[self.without].ending, [("ask", "draft")]
            if "sandbox" in self.features:
                bursts[0] += ("fetch",)
            way = ways[(person + number) % len(ways)]
            # Only one, as a slot may be a minute away.
            by_the_clock = way == "schedules" and (person, number) == (0, 0)
            if way == "issues":
                vigne = ON_GITLAB
            if (vigne, ending) == (ON_THE_LOCAL_FORGE, "overtaken"):
                ending = "race"
            yield Script(f"p{person}s{number}", vigne, tuple(bursts), ending, way, by_the_clock)


def divided(
    seed: int, faults: int, without: str = "", features: tuple[str, ...] | None = None
) -> list[Round]:
    """With no `features`, each round's seed chooses them."""
    if without and features is None:
        features = ()
    sizes = (min(ROUND_FAULTS, faults - start) for start in range(0, faults, ROUND_FAULTS))
    return [
        Round(each, size, without, _features_of(each) if features is None else features)
        for each, size in enumerate(sizes, seed)
    ]


def _features_of(seed: int) -> tuple[str, ...]:
    """Two features. Any eight seeds in a row have them all, and any 56 have every pair."""
    lap, first = divmod(seed, len(FEATURES))
    return FEATURES[first], FEATURES[(first + 1 + lap % (len(FEATURES) - 1)) % len(FEATURES)]


def aimed_at(feature: str) -> list[tuple[str, str]]:
    """The faults that only this feature can suffer, as (kind, target)."""
    crashes = [("crash", name) for name, point in POINTS.items() if point.feature == feature]
    return [*crashes, *_AIMED.get(feature, ())]


def _targets(layout: str, chat: str) -> dict[str, tuple[str, ...]]:
    calls = (*(f"{chat} {call}" for call in _CHAT_CALLS[chat]), *(f"gitlab {call}" for call in _GITLAB_CALLS))
    processes = (*_PROCESSES, *_ALSO_PROCESSES[layout])
    return {
        "kill": (*processes, "tmux", "spare", "pane", "fork server"),
        "term": processes,
        "pause": processes,
        "crash": tuple(name for name, point in POINTS.items() if point.feature in ("", chat)),
        "cut": (chat, "gitlab", *_ALSO_LINKS[layout]),
        **dict.fromkeys(_FAILED_CALLS, calls),
    }
