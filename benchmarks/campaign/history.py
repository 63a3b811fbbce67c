"""What was seen of a round from outside Pinard. It is saved as JSON, and is all that the checker reads."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Spawn:
    """A try at starting a session. Each order to it is named `<name>-<number>`. The task is number 0."""

    name: str
    threads: int
    # The orders typed in its thread, in the order of their timestamps.
    replies: list[str]
    # "command", or the feature that starts it.
    way: str = "command"
    # Whether Pinard took it on.
    accepted: bool = True


@dataclass(frozen=True)
class Card:
    ask: str
    # Each text that it has had, and the buttons that it has now.
    looks: list[str]
    buttons: list[str]


@dataclass(frozen=True)
class Click:
    ask: str
    person: str
    option: str
    # The card's text as that person saw it.
    shown: str
    answers: list[str]


@dataclass(frozen=True)
class Deed:
    """A line of the agents' log."""

    order: str
    event: str
    about: str = ""


@dataclass(frozen=True)
class Struck:
    kind: str
    target: str
    # Seconds into the round.
    at: float
    # How many people were waiting on Pinard.
    in_flight: int
    # The features that those people's sessions used.
    in_play: list[str] = field(default_factory=list)
    # The time of day, to find it in the logs.
    clock: str = ""


@dataclass(frozen=True)
class History:
    features: list[str] = field(default_factory=list)
    faults: list[Struck] = field(default_factory=list)
    spawns: list[Spawn] = field(default_factory=list)
    # The orders in each of the agents' conversations, oldest conversation first.
    conversations: list[list[str]] = field(default_factory=list)
    deeds: list[Deed] = field(default_factory=list)
    cards: list[Card] = field(default_factory=list)
    clicks: list[Click] = field(default_factory=list)
    # As `pinard asks` lists them at the end.
    open_asks: list[str] = field(default_factory=list)
    # The key in the metadata of each of the bot's posts.
    posts: list[str] = field(default_factory=list)
    # The commit that each new commit of a default branch brought in.
    merged: list[str] = field(default_factory=list)
    # The files in any branch or saved ref.
    kept: list[str] = field(default_factory=list)
    # The popups with buttons: how many there have been, and the text of those still on the screen.
    popups: int = 0
    popups_left: list[str] = field(default_factory=list)
    # The requests that left the sandboxes, and the files that agents wrote outside theirs.
    reached: list[str] = field(default_factory=list)
    escaped: list[str] = field(default_factory=list)
    # The tasks that `pinard status --all` lists at the end of a round with power cuts.
    remembered: list[str] = field(default_factory=list)
    worktrees: list[str] = field(default_factory=list)
    machines: int = 1
    # What runs once every session has ended, by role, and what runs after `pinard down`.
    at_rest: list[str] = field(default_factory=list)
    after_down: list[str] = field(default_factory=list)
    # What people waited for in vain, and the calls that a stand-in found malformed.
    stalls: list[str] = field(default_factory=list)
    violations: list[str] = field(default_factory=list)
    # Why people had to press a button or write again. That breaks no rule.
    mended: list[str] = field(default_factory=list)
