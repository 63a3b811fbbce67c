"""The bot's own wording. The daemon words asks, and what happens to merge requests."""

from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from pinard_bot.model.grammar import PASS_ON
from pinard_bot.model.vocabulary import EVERYDAY, MEANT, TOPICS, VERBS, usage
from pinard_core.features.outages.model import is_outage
from pinard_core.model.cards import Button, Card, Part, Priority, Tone
from pinard_core.model.events import Answer, BtwReply, Event, Told, TurnEnded, TurnStarted
from pinard_core.model.messages import Output
from pinard_core.model.names import pick
from pinard_core.model.sessions import Origin, Session, State, Status
from pinard_core.model.text import clip, headline, plural, tail
from pinard_core.verbs import Verb

_STATUSES: dict[Status, tuple[str, Tone]] = {
    Status.QUEUED: ("Waiting for a free worker", "neutral"),
    Status.WAITING: ("Waiting", "neutral"),
    Status.STARTING: ("Starting", "busy"),
    Status.WORKING: ("Working", "busy"),
    Status.NEEDS_INPUT: ("Waiting for permission", "attention"),
    Status.IDLE: ("Ready for more", "neutral"),
    Status.PARKED: ("Parked until the next message", "neutral"),
    Status.DETECTING: ("Checking on the worker", "attention"),
    Status.STUCK: ("Stuck", "bad"),
    Status.CI_RUNNING: ("Checks are running", "busy"),
    Status.CI_FAILED: ("Checks failed", "bad"),
    Status.CI_BLOCKED: ("The checks wait for a person", "attention"),
    Status.CIRCUIT_BREAKER: ("Paused: the checks keep failing", "bad"),
    Status.CONFLICT: ("Merge conflict", "bad"),
    Status.DRAFT: ("Draft merge request", "neutral"),
    Status.MERGEABLE: ("Ready to merge", "attention"),
    Status.MERGING: ("Merging", "busy"),
    Status.MERGED: ("Merged", "good"),
    Status.MR_CLOSED: ("Merge request closed", "neutral"),
    Status.STOPPING: ("Stopping", "neutral"),
    Status.KILLED: ("Killed", "neutral"),
    Status.DONE: ("Done", "good"),
}
PRIORITY_TONES: dict[Priority, Tone] = {"urgent": "bad", "action": "attention", "warning": "attention"}
_IN_A_THREAD = "Reply in the thread to steer. Start with btw for a side question. Say stop to interrupt."
_MOST_SESSIONS = 25
_MOST_STEPS = 5
_WORDS_KEPT = 4000


def said(text: str, tone: Tone = "neutral") -> Card:
    return Card(tone=tone, parts=(Part(text=text),))


def status_words(session: Session) -> tuple[str, Tone]:
    if (session.status, session.reason) == (Status.NEEDS_INPUT, "question"):
        return "Waiting for an answer", "attention"
    return _STATUSES[session.status]


def _restore(session: Session) -> Button:
    return Button(label="Restore", action=f"restore:{session.id}")


def session_card(session: Session) -> Card:
    """A session's root message."""
    words, tone = status_words(session)
    lines = [f"{words} · {session.vigne}", clip(session.detail or session.progress, 600)]
    if session.status is Status.WAITING:
        lines += session.holds.values()
    if (request := session.merge_request) and request.seen.url:
        lines.append(f"Merge request: {request.seen.url}")
    parts = [Part(text="\n".join(filter(None, lines)))]
    if session.task.strip() != session.title:
        parts.append(Part(label="Task", text=clip(session.task.strip(), 600)))
    facts = (session.id, session.driver, session.usage.words, f"started by {session.started_by}")
    footer = " · ".join(filter(None, facts))
    footer += "" if session.ended else f"\n{_IN_A_THREAD}"
    return Card(title=session.title, tone=tone, parts=tuple(parts), buttons=_buttons(session), footer=footer)


def conductor_card(session: Session) -> Card:
    """The root of a conductor's own thread. It tells nothing of its turns, which may be private."""
    stuck = session.state is State.STUCK
    text = "It has ended." if session.ended else "What it has to say unasked is in this thread."
    return Card(
        title=title_of(session).capitalize(),
        tone="bad" if stuck else "neutral",
        parts=(Part(text=f"Stuck. {clip(session.detail, 600)}" if stuck else text),),
        buttons=(_restore(session),) if stuck else (),
        footer=f"{session.id} · {session.driver}",
    )


def title_of(conductor: Session) -> str:
    return "the régisseur" if conductor.post == "regisseur" else f"the maître of {conductor.parcelle}"


def talk_card(person: str, conductor: Session, text: str) -> Card:
    """Stands for words that the chat itself does not show, such as a slash command's."""
    asked = Part(label=f"{person} asks {title_of(conductor)}", text=clip(text.strip(), 600) or "A file.")
    return Card(parts=(asked,), footer=_IN_A_THREAD)


def stuck_card(conductor: Session) -> Card:
    text = f"Your message is kept, but {title_of(conductor)} is stuck. {clip(conductor.detail, 600)}"
    return said(text.strip(), "attention").but(buttons=(_restore(conductor),))


def _buttons(session: Session) -> tuple[Button, ...]:
    kill = Button(label="Kill", action=f"kill:{session.id}", tone="bad")
    if session.ended:
        return () if session.status is Status.MERGED else (_restore(session),)
    if session.ending:
        return ()
    if session.state is State.STUCK and not session.busy:
        return _restore(session), kill
    return (Button(label="Stop", action=f"interrupt:{session.id}"), kill) if session.busy else (kill,)


def kept_card(session: Session) -> Card:
    text = f"{session.id} has ended. Your message is kept, and the agent gets it if you restore the session."
    return said(text, "attention").but(buttons=(_restore(session),))


def status_card(
    sessions: Collection[Session], asks: int, problems: Sequence[str], freezes: Sequence[str] = ()
) -> Card:
    # What needs a person comes first, for it must survive the cut.
    ordered = sorted(sessions, key=lambda s: (not s.status.needs_a_person, s.created_at))
    parts = [Part(label="Frozen", text=freeze) for freeze in freezes[:5]]
    parts += [Part(label="Problem", text=problem) for problem in problems[:5]]
    lines = [f"{status_words(s)[0]}: {headline(s.task, 60)}\n{s.id}" for s in ordered[:_MOST_SESSIONS]]
    if len(ordered) > _MOST_SESSIONS:
        lines.append(f"And {len(ordered) - _MOST_SESSIONS} more, which `pinard status` lists.")
    parts.append(Part(text="\n\n".join(lines) or f"Start one with: {usage('spawn')}"))
    return Card(
        title=plural(len(sessions), "session") if sessions else "No sessions",
        tone="bad" if problems else "attention" if freezes else "neutral",
        parts=tuple(parts),
        footer=f"{plural(asks, 'ask')} waiting for a person. Type asks to answer." if asks else "",
    )


def help_card(vignes: Sequence[str]) -> Card:
    """The general help, which fits a screen of 24 lines."""
    topics = (f"- **{name}**: {', '.join(verbs)}" for name, verbs in TOPICS.items())
    thread = (
        "In a session's thread, a reply goes to the agent. `btw QUESTION` is answered on the side, "
        "`stop` interrupts, and `aside TEXT` is for people only."
    )
    parts = (
        Part(style="markdown", text="\n".join((_meanings(EVERYDAY), *topics))),
        Part(style="markdown", text=thread),
        Part(text=f"Projects: {clip(', '.join(vignes), 130) or 'none yet.'}"),
    )
    footer = "Type help VERB or help TOPIC for more. Any unique part names a session."
    return Card(title="Pinard", parts=parts, footer=footer)


def more_help_card(word: str) -> Card:
    """The help for one verb or topic."""
    name = pick("command", MEANT.get(word.lower(), word), [*VERBS, *TOPICS])
    if name in TOPICS:
        return Card(title=name.capitalize(), parts=(Part(style="markdown", text=_meanings(TOPICS[name])),))
    verb = VERBS[name]
    text = Part(style="markdown", text=f"{verb.meaning} {verb.more}".strip())
    return Card(title=usage(name), parts=(text,), footer=f"Least role: {verb.role}")


def _meanings(verbs: Mapping[str, Verb]) -> str:
    return "\n".join(f"- `{usage(name)}` {verb.meaning}" for name, verb in verbs.items())


@dataclass
class LiveTurn:
    """What a running turn has put out: its latest steps out of `count`, and the agent's latest words."""

    steps: deque[str] = field(default_factory=lambda: deque(maxlen=_MOST_STEPS))
    count: int = 0
    words: str = ""

    def add(self, output: Output) -> None:
        if output.kind == "tool":
            self.steps.append(output.text)
            self.count += 1
            self.words = ""
        else:
            self.words = (self.words + output.text)[-_WORDS_KEPT:]

    def card(self, redact: Callable[[str], str]) -> Card:
        listed = "\n".join(f"• {headline(redact(step), 100)}" for step in self.steps)
        parts = tuple(Part(text=text) for text in (listed, tail(redact(self.words).strip(), 500)) if text)
        footer = f"Working… {plural(self.count, 'step')} so far" if self.count else "Working…"
        return Card(tone="busy", parts=parts, footer=footer)


def worked_card(count: int) -> Card:
    """What is left of the progress message, so that the answer does not stand twice."""
    return said(f"This turn is over, after {plural(count, 'step')}." if count else "This turn is over.")


def btw_card(session: str, reply: BtwReply) -> Card:
    button = Button(label="Pass on as an instruction", action=f"{PASS_ON}:{session}:{reply.btw_id}")
    return Card(
        title=headline(f"btw: {reply.question}"),
        parts=(Part(style="markdown", text=reply.response.strip() or "The agent had no answer."),),
        buttons=(button,),
        footer="A side answer: the working agent has not seen it.",
    )


def passed_on(reply: BtwReply) -> str:
    return (
        "You were asked a side question, outside this conversation. Act on your answer.\n\n"
        f"Question: {reply.question}\n\nAnswer: {reply.response}"
    )


def event_card(event: Event, session: Session, thread: Origin) -> Card | None:
    """What a session's thread shows for an event."""
    match event:
        case TurnStarted(cause=None) if not (session.conducts or _already_shown(event, session, thread)):
            surface = f" ({event.origin.surface})" if event.origin else ""
            return Card(parts=(Part(label=f"From {event.sender}{surface}", text=event.excerpt or "A file."),))
        case Answer() if event.text.strip():
            footer = f"Part {event.part} of {event.parts}" if event.parts > 1 else ""
            return Card(parts=(Part(style="markdown", text=event.text),), footer=footer)
        case TurnEnded(outcome="interrupted"):
            return said("Interrupted. Reply to carry on.")
        # An outage is one notice for all.
        case TurnEnded(outcome="failed") if not is_outage(event.error):
            return said(f"{event.error}\nReply to try again.".strip(), "bad").but(title="The turn failed")
        case BtwReply(ok=True):
            return btw_card(session.id, event)
        case Told():
            return event.card
    return None


def _already_shown(turn: TurnStarted, session: Session, thread: Origin) -> bool:
    """The task stands in the root message, and a reply in the thread itself."""
    if turn.origin == session.origin and session.task.startswith(turn.excerpt.removesuffix("…")):
        return True
    return bool(turn.origin and turn.origin.message and turn.origin.but(message="") == thread)
