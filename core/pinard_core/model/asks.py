"""Anything that waits for a person: one record, shown on every surface, decided once."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from string import ascii_lowercase
from typing import ClassVar, Literal

from pinard_core.model.cards import Button, Card, Part, Tone
from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.names import pick
from pinard_core.model.record import Record, Stored
from pinard_core.model.roles import Actor, Role
from pinard_core.model.sessions import Origin
from pinard_core.model.text import clip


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
        """For a card's footer."""
        until = self.snoozed_until and f"{self.snoozed_until.astimezone(UTC):%a %H:%M} UTC"
        snoozed = f"Snoozed by {self.snoozed_by} until {until}" if until else ""
        return " · ".join(filter(None, (self.assignee and f"Handed to {self.assignee}", snoozed)))


_ANSWER_SHOWN = 1000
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


_SEEN = Option("Acknowledge", "Seen", closes=False)
_DONE_WITH = Option("Acknowledge", "Seen")
_RUN_NOW = Option("Run now", "Run", tone="good")
_TRY_AGAIN = Option("Try again", "Tried again", tone="good")
_SEND = Option("Send to the agent", "Sent")
_RETRY_OR_KILL = {
    "retry": Option("Retry", "Retried", tone="good"),
    "kill": Option("Kill", "Killed", tone="bad"),
    "ack": _SEEN,
}

# The kinds that an agent waits for in the middle of a turn.
REQUESTS = ("permission", "network")

KINDS: dict[str, dict[str, Option]] = {
    "permission": {
        "allow": Option("Allow", "Allowed", tone="good"),
        "always": Option("Always allow", "Always allowed"),
        "deny": Option("Deny", "Denied", tone="bad"),
    },
    "network": {
        "allow": Option("Allow in this session", "Allowed", tone="good"),
        "always": Option("Always allow in the project", "Always allowed"),
        "deny": Option("Deny", "Denied", tone="bad"),
    },
    "rule": {"accept": Option("Make it a rule", "Made a rule"), "ignore": Option("Keep asking", "Declined")},
    # Its record adds a button for each choice.
    "question": {"answer": Option("Type an answer", "Answered", question="What is your answer?")},
    "needs_approval": {
        "approve": Option("Approve and merge", "Approved", Role.APPROVER, "good"),
        "changes": Option("Request changes", "Changes requested", question="What should change?"),
        "ack": _SEEN,
    },
    "circuit_breaker": _RETRY_OR_KILL,
    "session_lost": _RETRY_OR_KILL,
    "session_failed": _RETRY_OR_KILL | {"retry": _TRY_AGAIN},
    "setup_failed": {"retry": _TRY_AGAIN, "send": _SEND, "kill": _RETRY_OR_KILL["kill"]},
    "run_checks": {
        "run": Option("Run the checks", "Allowed", tone="good"),
        "always": Option("Always in this session", "Always allowed"),
        "kill": _RETRY_OR_KILL["kill"],
    },
    "secret": {
        "send": replace(_SEND, tone="good"),
        "push": Option("Push anyway", "Let through"),
        "kill": _RETRY_OR_KILL["kill"],
    },
    "push_failed": {"retry": _TRY_AGAIN, "send": _SEND, "kill": _RETRY_OR_KILL["kill"]},
    "host_lost": {"move": Option("Move", "Moved", tone="good"), "kill": _RETRY_OR_KILL["kill"], "ack": _SEEN},
    "held_feedback": {
        "accept": Option("Send to the agent", "Sent", tone="good"),
        "ignore": Option("Ignore", "Ignored"),
    },
    "escalation": {"ack": _DONE_WITH, "kill": _RETRY_OR_KILL["kill"]},
    "stalled": {"kill": _RETRY_OR_KILL["kill"], "ack": _SEEN},
    "checks_stalled": _RETRY_OR_KILL | {"retry": Option("Run them again", "Run again", tone="good")},
    "schedule_spawned": {"ack": _DONE_WITH},
    "schedule_skipped": {"ack": _DONE_WITH, "run": _RUN_NOW},
    "schedule_failed": {"ack": _DONE_WITH, "run": _RUN_NOW},
    "issue_backlog": {
        "accept": Option("Start them all", "Started", tone="good"),
        "ignore": Option("Ignore", "Ignored"),
    },
    "plan": {"start": Option("Start", "Started", tone="good"), "dismiss": Option("Dismiss", "Dismissed")},
    "not_merged": {"start": Option("Start anyway", "Started"), "kill": _RETRY_OR_KILL["kill"]},
    "incident": {
        "fix": Option("Spawn a fixer", "Fixer requested", tone="good"),
        "dismiss": Option("Dismiss", "Dismissed"),
        "ack": _SEEN,
    },
    "collision": {
        "wait": Option("Make this one wait", "Made to wait", tone="good"),
        "other": Option("Make the other wait", "The other was made to wait"),
        "ignore": Option("Ignore", "Ignored"),
    },
    "budget": {
        "raise": Option("Allow more", "Raised", tone="good"),
        "kill": _RETRY_OR_KILL["kill"],
        "ack": _SEEN,
    },
    "shared_budget": {"raise": Option("Allow more", "Raised", Role.APPROVER, "good"), "ack": _SEEN},
    "untrusted_input": {
        "accept": Option("Accept", "Accepted", tone="good"),
        "ignore": Option("Ignore", "Ignored"),
    },
}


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
    # What sets it apart from the card's own ask, if anything does.
    line: str = ""
    # A digest of what it asked when it was added.
    look: str
    # It has closed, changed or gone to a card of its own.
    gone: bool = False


class Ask(Stored):
    table: ClassVar[str] = "asks"
    public: ClassVar[bool] = True

    kind: str
    session: str = ""
    vigne: str = ""
    # Where the turn that raised it began, for a conductor's ask or a plan. It is shown there.
    origin: Origin | None = None
    title: str
    parts: tuple[Part, ...] = ()
    # What exactly is being decided, for programs: a request's id, a commit.
    about: dict[str, str] = {}
    # The labels of this ask's own buttons, which come before those of its kind.
    choices: tuple[str, ...] = ()
    # The labels of more options, which come after those of its kind. `always-vigne` is a form of `always`.
    variants: dict[str, str] = {}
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
    def options(self) -> dict[str, Option]:
        own = {letter: Option(label, "Answered") for letter, label in lettered(self.choices).items()}
        usual = KINDS[self.kind]
        more = {name: replace(usual[stem(name)], label=label) for name, label in self.variants.items()}
        return own | usual | more

    @property
    def covering(self) -> tuple[Covered, ...]:
        return tuple(entry for entry in self.covers if not entry.gone)

    @property
    def sessions_needed(self) -> list[str]:
        return [self.session, self.about.get("asker", "")]


def stem(option: str) -> str:
    return option.partition("-")[0]


def card_options(ask: Ask) -> dict[str, Option]:
    """What its card offers. Options that take text are for one ask at a time, so a shared card has none."""
    if not ask.covering:
        return ask.options
    count = len(ask.covering) + 1
    for_all = {
        f"{name}{ALL}{len(ask.covers)}": replace(option, label=f"{option.label} all {count}")
        for name, option in KINDS[ask.kind].items()
        if not option.question
    }
    variants = {name: ask.options[name] for name in ask.variants}
    return for_all | variants | {EACH: Option("Choose for each", "Parted")}


def lettered(choices: tuple[str, ...]) -> dict[str, str]:
    """Not numbered, because choices are often numbers themselves."""
    return dict(zip(ascii_lowercase, choices, strict=False))


def answer_in(ask: Ask) -> str:
    """A question's answer: the choice, then any words that came with it."""
    if ask.kind != "question" or not ask.decision:
        return ""
    return f"{lettered(ask.choices).get(ask.decision.option, '')}\n\n{ask.decision.text}".strip()


def decide(ask: Ask, actor: Actor, option: str, text: str, now: datetime) -> Ask:
    """The ask after a click. The first decision wins; Acknowledge leaves the ask open."""
    option = pick("option", option, ask.options)
    chosen = ask.options[option]
    actor.require(chosen.role, "answer a question" if ask.kind == "question" else chosen.label.lower())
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
    seen = f"Seen by {', '.join(ask.seen_by)}" if ask.seen_by else ""
    footer = " · ".join(filter(None, (ask.session, f"ask {ask.id}", seen, ask.handling.note)))
    # The others come first, where a surface can tell whether it had to cut them.
    parts = (*_others(ask), *ask.parts)
    return Card(title=ask.title, tone="attention", parts=parts, buttons=buttons, footer=footer)


def _others(ask: Ask) -> tuple[Part, ...]:
    if not ask.covering:
        return ()
    lines = (": ".join(filter(None, (entry.session, entry.line))) for entry in ask.covering)
    return (Part(label=f"For {ask.session}, and also for", text="\n".join(lines)),)
