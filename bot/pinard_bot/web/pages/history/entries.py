"""What the conversation and the timeline show for each event, and how much of that fits on a page."""

from collections import deque
from collections.abc import Callable
from typing import Literal, NamedTuple

from pinard_bot.model.cards import btw_card, event_card, is_task
from pinard_bot.model.fitting import size, split_card
from pinard_core.model import events
from pinard_core.model.cards import Card, Part, Tone
from pinard_core.model.events import EXCERPT_CHARACTERS
from pinard_core.model.privacy import is_private
from pinard_core.model.sessions import Origin, Session
from pinard_core.model.text import headline, without_conversation

_PIECE_CHARACTERS = 8_000
_STEP_CHARACTERS = 200
# What one part may hold, in characters. Lines and entries count extra, as they cost more to lay out.
PART_WEIGHT = 100_000
_LINE_WEIGHT, _ENTRY_WEIGHT = 40, 400
_SIDE_QUESTION = "side question"

# An event's place in the stream, and a piece's among those of the event.
Place = tuple[int, int]


class Entry(NamedTuple):
    # `pinard` is what Pinard told the agent, `note` is what happened, and `step` is a line of the timeline.
    voice: Literal["person", "agent", "pinard", "note", "step"]
    # Who spoke, or what happened.
    who: str
    card: Card
    # A few words to stand after that.
    about: str = ""
    at: str = ""
    place: Place = (0, 0)
    # It is the rest of the entry before.
    continues: bool = False

    @property
    def weight(self) -> int:
        lines = sum(part.text.count("\n") for part in self.card.parts)
        return _ENTRY_WEIGHT + size(self.card) + _LINE_WEIGHT * lines


Reading = Callable[[events.Event, Session], list[Entry]]


class Window:
    """The last entries that fit in a part, of those before a place."""

    def __init__(self, before: Place | None = None) -> None:
        self.before = before
        self.entries: deque[Entry] = deque()
        # Where the part before this one ends, if there is one.
        self.earlier: Place | None = None
        self._weight = 0

    def add(self, entry: Entry) -> None:
        if self.before and entry.place >= self.before:
            return
        self.entries.append(entry)
        self._weight += entry.weight
        while self._weight > PART_WEIGHT and len(self.entries) > 1:
            self._weight -= self.entries.popleft().weight
            self.earlier = self.entries[0].place


def placed(entries: list[Entry], at: str, sequence: int, clean: Callable[[Card], Card]) -> list[Entry]:
    """An event's entries, cut to size. They are cleaned first, as a cut could leave half of a secret."""
    pieces: list[Entry] = []
    for entry in entries:
        captions = clean(Card(title=entry.who, footer=entry.about))
        whole = entry._replace(who=captions.title, about=captions.footer, at=at)
        card = clean(entry.card)
        cards = [_in_brief(card)] if entry.voice == "step" else split_card(card, _PIECE_CHARACTERS)
        for number, piece in enumerate(cards):
            pieces.append(whole._replace(card=piece, place=(sequence, len(pieces)), continues=number > 0))
    return pieces


def _in_brief(card: Card) -> Card:
    return card.but(parts=tuple(part.but(text=headline(part.text, _STEP_CHARACTERS)) for part in card.parts))


def message_card(text: str, files: tuple[str, ...] = (), footer: str = "") -> Card:
    parts = (Part(style="markdown", text=text), Part(label="Attached", text="\n".join(files)))
    return Card(parts=tuple(part for part in parts if part.text), footer=footer)


def conversation(event: events.Event, session: Session) -> list[Entry]:
    if is_private(event, session):
        return []
    match event:
        case events.TurnStarted():
            return [_message(event, session)]
        case events.BtwReply():
            return _side_question(event, session)
        case events.Decided():
            return [Entry("note", event.outcome, Card(tone=event.tone, parts=event.parts), event.title)]
        case events.TurnEnded(outcome="interrupted"):
            return [Entry("note", _interrupted(event), Card(tone="attention"))]
        case events.TurnEnded() if event.plan:
            return [Entry("agent", session.agent, message_card(event.plan), "plan")]
    if not (card := event_card(event, session, Origin(surface=""))):
        return []
    if isinstance(event, events.Answer | events.FileShared):
        return [Entry("agent", session.agent, card)]
    return [Entry("note", card.title or "Pinard", card.but(title=""))]


def _message(turn: events.TurnStarted, session: Session) -> Entry:
    if not turn.message:
        return Entry("note", "The agent went on by itself.", Card())
    # The first release kept only a message's start, but the session's record has the whole task.
    text = turn.text or (session.task if is_task(session.id, turn.message) else turn.excerpt)
    cut = text == turn.excerpt and len(text) == EXCERPT_CHARACTERS and text.endswith("…")
    footer = "Only the start of this message was kept." if cut else ""
    card = message_card(text or ("" if turn.files or turn.cause else "A file."), turn.files, footer)
    if turn.cause:
        return Entry("pinard", _sender(turn), card, f"to the agent · {turn.cause.replace('_', ' ')}")
    return Entry("person", _sender(turn), card, turn.origin.surface if turn.origin else "")


def _sender(turn: events.TurnStarted) -> str:
    return "Pinard" if turn.sender in ("", "pinard", "daemon") else turn.sender


def _side_question(reply: events.BtwReply, session: Session) -> list[Entry]:
    question = message_card(without_conversation(reply.question))
    asked = Entry("person", reply.sender or "Someone", question, _SIDE_QUESTION)
    if not reply.ok:
        return [asked, Entry("note", "No answer", Card(tone="bad", parts=(Part(text=reply.response),)))]
    return [asked, Entry("agent", session.agent, btw_card(session.id, reply).but(title=""), "side answer")]


def _interrupted(ended: events.TurnEnded) -> str:
    return f"Interrupted by {ended.interrupted_by}." if ended.interrupted_by else "Interrupted."


def timeline(event: events.Event, session: Session) -> list[Entry]:
    step = None if is_private(event, session) else _step(event)
    return [step] if step else []


def _step(event: events.Event) -> Entry | None:
    def step(title: str, detail: str = "", tone: Tone = "neutral", about: str = "") -> Entry:
        parts = (Part(text=detail),) if detail.strip() else ()
        return Entry("step", title, Card(tone=tone, parts=parts), about)

    match event:
        case events.Receipt() | events.Answer() | events.AgentIdle() | events.PermissionClosed():
            return None
        case events.AgentNotice():
            # The daemon repeats it as a notice.
            return None
        case events.TurnStarted():
            return step(f"Message from {_sender(event)}", event.excerpt, "busy")
        case events.TurnEnded(outcome="interrupted"):
            return step(_interrupted(event), "", "attention", event.usage.words)
        case events.TurnEnded():
            detail = event.error or event.work.subject or event.summary
            return step(
                f"Turn {event.outcome}", detail, "bad" if event.error else "neutral", event.usage.words
            )
        case events.PermissionRequested():
            return step(f"Asked to {headline(event.deed)}", event.detail, "attention")
        case events.QuestionAsked():
            return step("Asked a question", event.question, "attention")
        case events.Decided():
            return step(
                event.outcome, ": ".join((event.title, *(p.text for p in event.parts[:1]))), event.tone
            )
        case events.BtwReply():
            return step(f"Side question from {event.sender or 'someone'}", event.question)
        case events.AgentProgress() | events.AgentNotified():
            return step("The agent reported", event.text)
        case events.SessionEnded():
            return step(f"Worker ended: {event.reason.replace('_', ' ')}", event.detail)
    name = event.type.replace("_", " ").capitalize().replace("Mr ", "Merge request ")
    if isinstance(event, events.Told) and (card := event.card):
        return step(card.title or name, card.parts[0].text if card.parts else "", card.tone)
    return step(name, tone="good" if isinstance(event, events.PipelinePassed) else "neutral")
