"""Anything that waits for a person: one record, shown on every surface, decided once."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from importlib import import_module
from pathlib import Path
from string import ascii_lowercase
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BeforeValidator, PlainSerializer
from pydantic_core import from_json

from pinard_core.model.cards import Button, Card, Part, Priority, Tone
from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.names import pick
from pinard_core.model.record import Record, Stored
from pinard_core.model.roles import Actor, Role
from pinard_core.model.sessions import Origin, Session
from pinard_core.model.text import clip
from pinard_core.model.titles import own_words, titled_card


class Handling(Record):
    assignee: str = ""
    assigned_by: str = ""
    # The daemon clears it when the time comes, so that no surface needs a clock.
    snoozed_until: datetime | None = None
    snoozed_by: str = ""
    # When it was handed over or came back. Reminders and the time-out count from here.
    since: datetime | None = None

    @property
    def note(self) -> str:
        """Who has it and who snoozed it, for a card's footer."""
        until = self.snoozed_until and f"{self.snoozed_until.astimezone(UTC):%a %H:%M} UTC"
        snoozed = f"Snoozed by {self.snoozed_by} until {until}" if until else ""
        return " · ".join(filter(None, (self.assignee and f"Handed to {self.assignee}", snoozed)))


_ANSWER_SHOWN = 1000
_TITLE_SHOWN = 50
# On a card that covers several asks: the option that parts them, and what joins an option to its reach.
EACH = "each"
ALL = "-all-"


@dataclass(frozen=True)
class Option:
    label: str
    # How the closed card puts it: "Allowed by lead".
    past: str
    role: Role = Role.OPERATOR
    tone: Tone = "neutral"
    # If set, the decision needs text, and this asks for it.
    question: str = ""
    closes: bool = True


SEEN = Option("Acknowledge", "Seen", closes=False)
DONE_WITH = Option("Acknowledge", "Seen")
TRY_AGAIN = Option("Try again", "Tried again", tone="good")
SEND = Option("Send to the agent", "Sent")
# On any kind, the option `kill` ends the session.
KILL = Option("Kill", "Killed", tone="bad")
IGNORE = Option("Ignore", "Ignored")
DISMISS = Option("Dismiss", "Dismissed")
RETRY_OR_KILL = {"retry": Option("Retry", "Retried", tone="good"), "kill": KILL, "ack": SEEN}
RETRY_SEND_OR_KILL = {"retry": TRY_AGAIN, "send": SEND, "kill": KILL}


def _parsed(parse: Callable[[str], object]) -> BeforeValidator:
    return BeforeValidator(lambda value: parse(value) if isinstance(value, str) else value)


R = TypeVar("R", bound=Record)
# Every detail is stored as a string. These are the types for which `str` does not make it.
Words = Annotated[tuple[str, ...], _parsed(str.split), PlainSerializer(" ".join)]
Lines = Annotated[tuple[str, ...], _parsed(str.splitlines), PlainSerializer("\n".join)]
YesOrNo = Annotated[bool, PlainSerializer(lambda value: "yes" if value else "no")]
Json = Annotated[R, _parsed(from_json), PlainSerializer(lambda record: record.model_dump_json())]


class Details(Record):
    """What exactly an ask decides, such as a request's id or a commit. A kind adds its own in a subclass.

    A field that is added after a release needs a default, for the asks that are open during the upgrade.
    """

    # For an ask with no session: its project, and the session that it came from.
    vigne: str = ""
    asker: str = ""
    # The commit that it is about, if any.
    commit: str = ""
    # The sessions that wait for it, besides its own.
    sessions: Words = ()
    # If only some people can settle it.
    people: Lines = ()

    @classmethod
    def of(cls, ask: "Ask") -> Self:
        return cls.model_validate(ask.about)

    def stored(self) -> dict[str, str]:
        return {name: str(value) for name, value in self.model_dump(exclude_unset=True).items()}


_KINDS: dict[str, "Kind"] = {}


@dataclass(frozen=True)
class Kind:
    """A kind of ask, with all that sets it apart. A feature makes its own in its `asks.py`."""

    name: str
    options: dict[str, Option]
    # What notifiers filter on.
    priority: Priority = "action"
    details: type[Details] = Details
    # Given an open ask's details and its session: why it is no longer needed, or "".
    overtaken: Callable[[Any, Session], str] | None = None
    # False leaves it to `overtaken` what the session's end means.
    ends_with_session: bool = True
    # An agent waits for the answer in the middle of its turn, so it can time out.
    in_turn: bool = False
    # The decision is an answer in words, which the closed card shows.
    is_question: bool = False
    # False if its session goes on whatever the answer.
    holds_up: bool = True
    # The key of a hold: every session that has it waits for this ask.
    hold: str = ""
    # Given its details: how many sessions a yes would start.
    starts: Callable[[Any], int] | None = None
    reminds: bool = True
    # While it is open, the worker's last known state says nothing of what would move the session.
    worker_unknown: bool = False
    # With no session, it is shown where its goal was given, and not with Pinard's own news.
    follows_goal: bool = False
    # It is about the session's changes, so its card offers them.
    shows_diff: bool = False
    # False if it can close before anyone looks, so that notifiers go by an event in its place.
    notifies: bool = True
    # Options that an ask has only if its `variants` name them.
    occasional: dict[str, Option] = field(default_factory=dict)

    def __post_init__(self) -> None:
        assert self.name not in _KINDS, f"two kinds of ask are named {self.name}"
        _KINDS[self.name] = self


@cache
def kinds() -> dict[str, Kind]:
    """Every kind, by name. They are found as plugins are, so that no layer below the features lists them."""
    for file in Path(__file__).parents[1].glob("features/*/asks.py"):
        import_module(f"pinard_core.features.{file.parent.name}.asks")
    return dict(sorted(_KINDS.items()))


class Decision(Record):
    option: str
    text: str = ""
    by: str
    surface: str
    at: datetime


Why = Literal["opened", "repeated", "escalated"]


class Nudge(Record):
    """A call for some people's attention. Each surface makes it once; the first goes with the card."""

    why: Why
    # Empty if there is nobody to name, or all are in their quiet hours. Those get a nudge of their own later.
    people: tuple[str, ...]
    at: datetime


class Covered(Record):
    """Another ask, as the card that covers it shows it."""

    ask: str
    session: str
    session_title: str = ""
    # What sets it apart from the card's own ask, if anything does.
    line: str = ""
    # A digest of what it asked when it was added.
    look: str
    # It has closed, changed or gone to a card of its own.
    gone: bool = False


class Ask(Stored):
    table = "asks"
    public = True
    collected = True

    kind: str
    session: str = ""
    # The first release did not record it.
    session_title: str = ""
    # As its session is.
    private: bool = False
    vigne: str = ""
    # Where the turn that raised it began, for a conductor's ask or a plan. It is shown there.
    origin: Origin | None = None
    title: str
    parts: tuple[Part, ...] = ()
    # What people call the sessions that its words name. See `titles.py`.
    names: dict[str, str] = {}
    # Its `Details`, as they are stored.
    about: dict[str, str] = {}
    # The labels of this ask's own buttons, which come before those of its kind.
    choices: tuple[str, ...] = ()
    # The labels of more options, which come after those of its kind. `always-vigne` is a form of `always`.
    variants: dict[str, str] = {}
    # The options of its kind that this ask does not offer.
    without: tuple[str, ...] = ()
    # Only ever added to, so a count tells which of them a drawing of the card showed.
    covers: tuple[Covered, ...] = ()
    # The ask whose card stands for this one, which then calls nobody.
    covered_by: str = ""
    # Its card stands beside its session's thread. Slack pings a person for all of a thread that named them.
    in_channel: bool = False
    created_at: datetime
    nudges: tuple[Nudge, ...] = ()
    handling: Handling = Handling()
    seen_by: tuple[str, ...] = ()
    decision: Decision | None = None
    # How it closed, for people. Empty while it is open.
    outcome: str = ""

    @property
    def ended(self) -> bool:
        return bool(self.outcome)

    @property
    def called(self) -> str:
        """What people call its session."""
        return _called(self)

    @property
    def own_words(self) -> str:
        """What Pinard wrote of it. An agent's request or question is shown exactly."""
        by_agent = self.policy.in_turn or self.policy.is_question
        return (
            self.outcome
            if by_agent
            else own_words(Card(title=self.title, parts=self.parts, footer=self.outcome))
        )

    @property
    def policy(self) -> Kind:
        return kinds()[self.kind]

    @property
    def details(self) -> Details:
        """The details that any kind may have."""
        return Details.of(self)

    @property
    def options(self) -> dict[str, Option]:
        own = {letter: Option(label, "Answered") for letter, label in lettered(self.choices).items()}
        usual = self.policy.options
        known = usual | self.policy.occasional
        more = {name: replace(known[stem(name)], label=label) for name, label in self.variants.items()}
        return {name: option for name, option in (own | usual | more).items() if name not in self.without}

    @property
    def covering(self) -> tuple[Covered, ...]:
        return tuple(entry for entry in self.covers if not entry.gone)

    @property
    def sessions_needed(self) -> list[str]:
        return [self.session, self.details.asker]

    def with_details(self, details: Details) -> Self:
        """A copy that has those details too."""
        return self.but(about=self.about | details.stored())


def _called(about: Ask | Covered) -> str:
    return clip(about.session_title, _TITLE_SHOWN) or about.session


def stem(option: str) -> str:
    return option.partition("-")[0]


def card_options(ask: Ask) -> dict[str, Option]:
    """What its card offers. Options that take text are for one ask at a time, so a shared card has none."""
    if not ask.covering:
        return ask.options
    count = len(ask.covering) + 1
    for_all = {
        f"{name}{ALL}{len(ask.covers)}": replace(option, label=f"{option.label} all {count}")
        for name, option in ask.policy.options.items()
        if not option.question
    }
    variants = {name: ask.options[name] for name in ask.variants}
    return for_all | variants | {EACH: Option("Choose for each", "Parted")}


def lettered(choices: tuple[str, ...]) -> dict[str, str]:
    """The choices by letter. They are not numbered, because they are often numbers themselves."""
    return dict(zip(ascii_lowercase, choices, strict=False))


def answer_in(ask: Ask) -> str:
    """A question's answer: the choice, then any words that came with it."""
    if not ask.policy.is_question or not ask.decision:
        return ""
    return f"{lettered(ask.choices).get(ask.decision.option, '')}\n\n{ask.decision.text}".strip()


def decide(ask: Ask, actor: Actor, option: str, text: str, now: datetime) -> Ask:
    """The ask after a click. The first decision wins; Acknowledge leaves the ask open."""
    option = pick("option", option, ask.options)
    chosen = ask.options[option]
    actor.require(chosen.role, "answer a question" if ask.policy.is_question else chosen.label.lower())
    if ask.ended:
        raise Refused(f"That is already closed. {ask.outcome}")
    if chosen.question and not text.strip():
        raise UsageError(f"'{option}' needs some text. {chosen.question}")
    if not chosen.closes:
        return ask.but(seen_by=tuple(dict.fromkeys((*ask.seen_by, actor.name))))
    surface = actor.speaker.surface
    decision = Decision(option=option, text=text, by=actor.name, surface=surface, at=now)
    return ask.but(decision=decision, outcome=f"{chosen.past} by {actor.name} ({surface}).")


def ask_card(ask: Ask) -> Card:
    return titled_card(_card(ask), ask.names)


def _card(ask: Ask) -> Card:
    if ask.ended:
        tone = ask.options[ask.decision.option].tone if ask.decision else "neutral"
        answer = (Part(label="Answer", text=clip(text, _ANSWER_SHOWN)),) if (text := answer_in(ask)) else ()
        return Card(title=ask.title, tone=tone, parts=(*ask.parts, *answer), footer=ask.outcome)
    buttons = tuple(
        Button(
            label=option.label, action=f"decide:{ask.id}:{name}", tone=option.tone, question=option.question
        )
        for name, option in card_options(ask).items()
    )
    if ask.policy.shows_diff:
        buttons = (buttons[0], Button(label="View diff", action=f"diff:{ask.session}"), *buttons[1:])
    seen = f"Seen by {', '.join(ask.seen_by)}, and still open" if ask.seen_by else ""
    whose = "" if ask.session_title and ask.session_title in ask.title else ask.called
    footer = " · ".join(filter(None, (whose, f"ask {ask.id}", seen, ask.handling.note)))
    # The others come first, where a surface can tell whether it had to cut them.
    parts = (*_others(ask), *ask.parts)
    return Card(title=ask.title, tone="attention", parts=parts, buttons=buttons, footer=footer)


def _others(ask: Ask) -> tuple[Part, ...]:
    if not ask.covering:
        return ()
    lines = (": ".join(filter(None, (_called(entry), entry.line))) for entry in ask.covering)
    return (Part(label=f"For {ask.called}, and also for", text="\n".join(lines)),)


def role_to_decide(ask: Ask) -> Role:
    """The lowest role that has every button. An operator's request for changes settles no merge."""
    return max((option.role for option in ask.options.values()), key=list(Role).index)


def can_decide(ask: Ask, name: str, role: Role | None) -> bool:
    """Whether that person can settle the ask. An approval may be wanted from some people only."""
    wanted = ask.details.people
    return bool(role and role.covers(role_to_decide(ask))) and (not wanted or name in wanted)
