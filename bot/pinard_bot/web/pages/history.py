"""The conversation and timeline tabs: a session's events, a part at a time, and then what happens."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from markupsafe import Markup

from pinard_bot.model.cards import event_card, is_task, said
from pinard_bot.model.fitting import size, split_card
from pinard_bot.model.progress_cards import LiveTurn
from pinard_bot.web.pages.frame import Page
from pinard_bot.web.pages.markup import card_html, empty, h, joined, moment
from pinard_bot.web.pages.regions import Region, Rows
from pinard_core.bus.client import decode
from pinard_core.bus.connection import Msg
from pinard_core.model import events
from pinard_core.model.cards import Card, Part
from pinard_core.model.chats import is_direct
from pinard_core.model.events import Answer, SessionEnded, TurnEnded, TurnStarted
from pinard_core.model.messages import Output
from pinard_core.model.sessions import Origin, Session
from pinard_core.model.text import headline
from pinard_core.system.service import retry_forever

_PIECE_CHARACTERS = 8_000
# What one part may hold, in characters. Lines and entries count extra, as they cost more to lay out.
PART_WEIGHT = 100_000
_LINE_WEIGHT, _ENTRY_WEIGHT = 40, 400

# An event's place in the stream, and a piece's within the event.
Place = tuple[int, int]

_NOTHING_YET = empty("Nothing yet", "What is said and done shows here as it happens.")


class Entry(NamedTuple):
    place: Place
    at: str
    # `person`, `agent` or `pinard`; `step` on the timeline.
    voice: str
    who: str
    card: Card

    @property
    def weight(self) -> int:
        lines = sum(part.text.count("\n") for part in self.card.parts)
        return _ENTRY_WEIGHT + size(self.card) + _LINE_WEIGHT * lines


Reading = Callable[[events.Event, int, Session], list[Entry]]


class Window:
    """The last entries that fit in a part, of those before a place."""

    def __init__(self, before: Place | None = None) -> None:
        self.before = before
        self.entries: deque[Entry] = deque()
        self.has_earlier = False
        self._weight = 0

    def add(self, entry: Entry) -> None:
        if self.before and entry.place >= self.before:
            return
        self.entries.append(entry)
        self._weight += entry.weight
        while self._weight > PART_WEIGHT and len(self.entries) > 1:
            self._weight -= self.entries.popleft().weight
            self.has_earlier = True


def _is_private(event: events.Event, session: Session) -> bool:
    """Whether it is of a turn that someone began in a direct message to a conductor."""
    origin: Origin | None = getattr(event, "origin", None)
    return bool(session.conducts and origin and is_direct(origin))


def conversation(event: events.Event, sequence: int, session: Session) -> list[Entry]:
    if _is_private(event, session):
        return []
    card: Card | None
    if isinstance(event, events.TurnStarted):
        # The event holds only a message's start, and the session's record holds the whole task.
        voice, who = "pinard" if event.cause else "person", event.sender
        card = said(session.task if is_task(session.id, event.message) else event.excerpt or "A file.")
    else:
        spoken = isinstance(event, events.Answer | events.BtwReply)
        voice, who = ("agent", session.agent) if spoken else ("pinard", "Pinard")
        card = event_card(event, session, Origin(surface=""))
    pieces = split_card(card, _PIECE_CHARACTERS) if card else []
    return [Entry((sequence, n), event.timestamp, voice, who, piece) for n, piece in enumerate(pieces)]


def timeline(event: events.Event, sequence: int, session: Session) -> list[Entry]:
    card = None if _is_private(event, session) else _step(event)
    return [Entry((sequence, 0), event.timestamp, "step", "", card)] if card else []


def _step(event: events.Event) -> Card | None:
    def step(title: str, detail: str = "") -> Card:
        return Card(title=title, parts=(Part(text=headline(detail, 200)),) if detail.strip() else ())

    match event:
        case events.Receipt() | events.Answer() | events.AgentIdle() | events.PermissionClosed():
            return None
        case events.TurnStarted():
            return step(f"Message from {event.sender or 'Pinard'}", event.excerpt).but(tone="busy")
        case events.TurnEnded():
            ended = step(f"Turn {event.outcome}", event.error or event.work.subject or event.summary)
            return ended.but(tone="bad" if event.error else "neutral", footer=event.usage.words)
        case events.PermissionRequested():
            return step(f"Asked to {headline(event.deed)}", event.detail).but(tone="attention")
        case events.QuestionAsked():
            return step("Asked a question", event.question).but(tone="attention")
        case events.BtwReply():
            return step("Side question", event.question)
        case events.AgentProgress() | events.AgentNotified() | events.AgentNotice():
            return step("The agent reported", event.text)
        case events.SessionEnded():
            return step(f"Worker ended: {event.reason.replace('_', ' ')}", event.detail)
    name = event.type.replace("_", " ").capitalize().replace("Mr ", "Merge request ")
    if isinstance(event, events.Told) and (card := event.card):
        return step(card.title or name, card.parts[0].text if card.parts else "").but(tone=card.tone)
    return step(name)


def entry_html(entry: Entry) -> Markup:
    when = moment(entry.at, clock=True)
    if entry.voice == "step":
        return h(".step", when, card_html(entry.card))
    byline = None if entry.place[1] else h(".byline", h("strong", entry.who), when)
    return h(".message", byline, card_html(entry.card), data_voice=entry.voice)


class Stream:
    def __init__(self, page: Page, session: Session, reading: Reading, before: Place | None) -> None:
        self._page, self._session, self._reading = page, session, reading
        self._window = Window(before)
        self._cursor = 0
        self._drawn: dict[str, Markup] = {}
        self._turn = LiveTurn()
        self._paging = Region("nav.paging")
        self._rows = Rows(".history", role="log")
        self._live = Region(".live")
        self._rows.show({}, h("p.vacant", "Loading…"))
        page.run(self._follow)

    async def _follow(self) -> None:
        await retry_forever(lambda: self._read(follow=False))
        self._draw()
        if not self._window.before:
            await self._read(follow=True)

    async def _read(self, *, follow: bool) -> None:
        reader = self._page.bus.events(self._session.address, self._cursor, follow=follow)
        async with contextlib.aclosing(reader) as happenings:
            async for _, event, self._cursor in happenings:
                if (before := self._window.before) and self._cursor > before[0]:
                    return
                for entry in self._reading(event, self._cursor, self._session):
                    self._window.add(entry)
                if follow:
                    self._draw()
                    if isinstance(event, TurnStarted | Answer | TurnEnded | SessionEnded):
                        self._turn = LiveTurn()
                        self._live.show(Markup())

    def _draw(self) -> None:
        window = self._window
        entries = {"{}-{}".format(*entry.place): entry for entry in window.entries}
        self._drawn = {
            key: self._drawn.get(key) or entry_html(entry._replace(card=self._page.clean(entry.card)))
            for key, entry in entries.items()
        }
        self._rows.show(self._drawn, _NOTHING_YET)
        earlier = window.has_earlier and h("a.button", "Earlier", href=f"?before={next(iter(entries))}")
        latest = window.before and h("a.button", "Latest", href="?")
        self._paging.show(joined((earlier or None, latest or None)))

    async def show_live_output(self) -> None:
        bus = self._page.bus
        async with bus.connection.listen(bus.subjects.agent(self._session.address, "output"), self._heard):
            await asyncio.Future()

    def _heard(self, message: Msg) -> None:
        if output := decode(Output, message):
            self._turn.add(output)
            self._live.show(card_html(self._turn.card(self._page.redact)))
