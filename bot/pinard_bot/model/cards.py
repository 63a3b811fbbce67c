"""The bot's own wording. The daemon words asks, and what happens to merge requests."""

from collections.abc import Collection, Mapping, Sequence

from pinard_bot.model.fitting import size
from pinard_bot.model.grammar import PASS_ON
from pinard_bot.model.platform import ThreadStatus
from pinard_bot.model.vocabulary import EVERYDAY, MEANT, TOPICS, VERBS, usage
from pinard_core.features.outages.model import is_outage
from pinard_core.model.cards import Button, Card, Part, Priority, Tone
from pinard_core.model.events import (
    Answer,
    BtwReply,
    Event,
    FileShared,
    MainPipelinePassed,
    MrOpened,
    TagPipelinePassed,
    Told,
    TurnEnded,
    TurnStarted,
)
from pinard_core.model.names import pick
from pinard_core.model.sessions import Origin, Session, State, Status, Threading
from pinard_core.model.text import clip, headline, plural
from pinard_core.model.titles import titled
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
    Status.CI_QUEUED: ("Checks are queued", "busy"),
    Status.CI_RUNNING: ("Checks are running", "busy"),
    Status.CI_FAILED: ("Checks failed", "bad"),
    Status.CI_BLOCKED: ("The checks wait for a person", "attention"),
    Status.CIRCUIT_BREAKER: ("Paused: the checks keep failing", "bad"),
    Status.CONFLICT: ("Merge conflict", "bad"),
    Status.DRAFT: ("Draft merge request", "neutral"),
    Status.REVIEWING: ("A second agent is reviewing it", "busy"),
    Status.MERGEABLE: ("Ready to merge", "attention"),
    Status.MERGING: ("Merging", "busy"),
    Status.MERGED: ("Merged", "good"),
    Status.MR_CLOSED: ("Merge request closed", "neutral"),
    Status.STOPPING: ("Stopping", "neutral"),
    Status.KILLED: ("Killed", "neutral"),
    Status.DONE: ("Done", "good"),
}
PRIORITY_TONES: dict[Priority, Tone] = {"urgent": "bad", "action": "attention", "warning": "attention"}
_IN_A_THREAD = "Reply in the thread to steer."
_JOINED = "Mention Pinard here to steer."
_MOST_SESSIONS = 25
# Room for the title, the footer and the lines that count what is left out.
_STATUS_CAPTIONS = 200


def said(text: str, tone: Tone = "neutral") -> Card:
    return Card(tone=tone, parts=(Part(text=text),))


def status_words(session: Session) -> tuple[str, Tone]:
    if (session.status, session.reason) == (Status.NEEDS_INPUT, "question"):
        return "Waiting for an answer", "attention"
    if session.status is Status.NEEDS_INPUT and session.planning:
        return "Waiting for Start", "attention"
    if session.last_turn == "failed" and session.status in (Status.IDLE, Status.PARKED):
        return "The last turn failed", "bad"
    return _STATUSES[session.status]


def thread_status(session: Session) -> ThreadStatus:
    if session.ended:
        return "ended"
    if session.status.needs_a_person:
        return "waiting"
    return "working" if session.status in (Status.STARTING, Status.WORKING) else "idle"


def _restore(session: Session) -> Button:
    return Button(label="Restore", action=f"restore:{session.id}")


def session_card(session: Session, threading: Threading = "new") -> Card:
    """A session's root message. Under a person's message it does not repeat the task."""
    words, tone = status_words(session)
    lines = [f"{words} · {session.vigne}", clip(session.detail or session.progress, 600)]
    if session.status is Status.WAITING:
        lines += (titled(sentence, session.names) for sentence in session.holds.values())
    if (request := session.merge_request) and request.seen.url:
        lines.append(f"Merge request: {request.seen.url}")
    parts = [Part(text="\n".join(filter(None, lines)))]
    if threading == "new" and session.task.strip() != session.title:
        parts.append(Part(label="Task", text=clip(session.task.strip(), 300)))
    hint = "" if session.ended else _JOINED if threading == "joined" else _IN_A_THREAD
    facts = " · ".join(
        filter(None, (session.driver, session.usage.words, f"started by {session.started_by}"))
    )
    footer = f"{facts}\n{hint}".strip()
    return Card(title=session.title, tone=tone, parts=tuple(parts), buttons=_buttons(session), footer=footer)


def conductor_card(session: Session) -> Card:
    """The root of a conductor's own thread. It tells nothing of its turns, which may be private."""
    stuck = session.state is State.STUCK
    text = "It has ended." if session.ended else "What it has to say unasked is in this thread."
    return Card(
        title=f"T{title_of(session)[1:]}",
        tone="bad" if stuck else "neutral",
        parts=(Part(text=f"Stuck. {clip(session.detail, 600)}" if stuck else text),),
        buttons=(_restore(session),) if stuck else (),
        footer=session.driver,
    )


def title_of(conductor: Session) -> str:
    return "the conductor" if conductor.post == "regisseur" else f"the conductor of {conductor.parcelle}"


def talk_card(person: str, conductor: Session, text: str) -> Card:
    """Stands for words that the chat itself does not show, such as a slash command's."""
    asked = Part(label=f"{person} asks {title_of(conductor)}", text=clip(text.strip(), 600) or "A file.")
    return Card(parts=(asked,), footer=_IN_A_THREAD)


def stuck_card(conductor: Session) -> Card:
    text = f"Your message is kept, but {title_of(conductor)} is stuck. {clip(conductor.detail, 600)}"
    return said(text.strip(), "attention").but(buttons=(_restore(conductor),))


def _buttons(session: Session) -> tuple[Button, ...]:
    if session.ended:
        return () if session.status is Status.MERGED else (_restore(session),)
    if session.ending:
        return ()
    changed = (session.work.head or session.work.uncommitted) and not session.merged
    offered = {
        Button(label="View diff", action=f"diff:{session.id}"): changed,
        _restore(session): session.state is State.STUCK and not session.busy,
        Button(label="Stop", action=f"interrupt:{session.id}"): session.busy,
        Button(label="Kill", action=f"kill:{session.id}", tone="bad"): True,
    }
    return tuple(button for button, fits in offered.items() if fits)


def kept_card(session: Session) -> Card:
    text = "This session has ended. Your message is kept, and the agent gets it if you restore the session."
    return said(text, "attention").but(buttons=(_restore(session),))


def status_card(
    sessions: Collection[Session],
    asks: int,
    problems: Sequence[str],
    freezes: Sequence[str] = (),
    *,
    surface: str = "",
    hidden: int = 0,
    limit: int = 8000,
) -> Card:
    """The sessions that fit in the limit, each with its owner and its thread on that surface."""
    # What needs a person comes first, for it must survive the cut.
    ordered = sorted(sessions, key=lambda s: (not s.status.needs_a_person, s.created_at))
    parts = [Part(label="Frozen", text=freeze) for freeze in freezes[:5]]
    parts += [Part(label="Problem", text=problem) for problem in problems[:5]]
    room, listed = limit - _STATUS_CAPTIONS - size(Card(parts=tuple(parts))), []
    for session in ordered[:_MOST_SESSIONS]:
        text = _status_entry(session, surface)
        if (room := room - len(text)) < 0:
            break
        listed.append(text)
    if more := len(ordered) - len(listed):
        listed.append(f"And {more} more, which `pinard status` lists.")
    if hidden:
        listed.append(f"Not shown: {plural(hidden, 'private session')}.")
    parts += [Part(text=text) for text in listed or [f"Start one with: {usage('spawn')}"]]
    return Card(
        title=plural(len(sessions), "session") if sessions else "No sessions",
        tone="bad" if problems else "attention" if freezes else "neutral",
        parts=tuple(parts),
        footer=f"{plural(asks, 'ask')} waiting for a person. Type asks to answer." if asks else "",
    )


def _status_entry(session: Session, surface: str) -> str:
    """With no thread to link to, the session's name is the way to it."""
    request = session.merge_request.seen.url if session.merge_request else ""
    lines = (
        f"{status_words(session)[0]}: {headline(session.title, 60)}",
        f"{session.vigne} · {session.started_by} · {session.threads.get(surface) or session.id}",
        request,
    )
    return "\n".join(filter(None, lines))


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
        case FileShared():
            return said(f"{event.caption}\nThe agent shared the file {event.file.name}.".strip())
        case TurnEnded():
            return _ending_card(event, session)
        case BtwReply(ok=True):
            return btw_card(session.id, event)
        case MrOpened() | MainPipelinePassed() | TagPipelinePassed():
            # Routine news, and the root has the link. A reaction's message is the only plain text in it.
            parts = event.card.parts if event.card else ()
            return event.card if any(part.style == "text" for part in parts) else None
        case Told():
            return event.card
    return None


def _ending_card(ended: TurnEnded, session: Session) -> Card | None:
    """Nothing is said of a turn that went well, nor of one that made way for the next message."""
    if ended.context_full:
        text = "Compact has the agent sum up the conversation, and then try again."
        compact = Button(label="Compact", action=f"compact:{session.id}", tone="good")
        return said(text, "bad").but(title="The turn failed: the agent's context is full", buttons=(compact,))
    # An outage is one notice for all.
    if ended.outcome == "failed" and not is_outage(ended.error):
        return said(f"{ended.error}\nReply to try again.".strip(), "bad").but(title="The turn failed")
    if ended.outcome == "interrupted" and not ended.more_queued:
        return said("Interrupted. Reply to carry on.")
    return said("The agent ended its turn with no answer.", "attention") if ended.no_answer else None


def _already_shown(turn: TurnStarted, session: Session, thread: Origin) -> bool:
    """The task stands in the root message or above it, and a reply in the thread itself."""
    if is_task(session.id, turn.message):
        return True
    return bool(turn.origin and turn.origin.message and turn.origin.but(message="") == thread)


def is_task(session: str, message: str) -> bool:
    """Whether a message's id is that of the session's first."""
    return message == f"task:{session}"
