"""What stands at a conversation's end and is in no event yet: the running turn, and the queued messages."""

import asyncio

from markupsafe import Markup

from pinard_bot.web.pages.frame import Page
from pinard_bot.web.pages.history.drawing import byline, output_html, queued_html
from pinard_bot.web.pages.markup import badge, h
from pinard_bot.web.pages.regions import Rows
from pinard_core.bus.turn_output import TurnOutput, turn_output
from pinard_core.features.sessions.queued import Queued, QueuedQuery
from pinard_core.model import events
from pinard_core.model.errors import PinardError
from pinard_core.model.messages import Output
from pinard_core.model.privacy import is_private
from pinard_core.model.record import Stored
from pinard_core.model.sessions import Runtime, Session
from pinard_core.model.text import plural
from pinard_core.system.service import finishes, woken

# Nothing tells a surface of another's message, so it counts the inbox this often.
_COUNT_SECONDS = 1
_RETRY_SECONDS = 5


class RunningTurn:
    """The running turn's words and steps. They come from its worker, so a reload loses none."""

    def __init__(self, page: Page, session: Session) -> None:
        self._page, self._session = page, session
        self._turn: str | None = None
        self._changed = asyncio.Event()
        self._drawn: dict[Output, Markup] = {}
        self._rows = Rows(".live")
        page.on_change(self._record_changed)
        page.run(self._follow)

    def hear(self, event: events.Event) -> None:
        if isinstance(event, events.TurnStarted) and not is_private(event, self._session):
            self._turn = event.message
            self._changed.set()
        elif isinstance(event, events.TurnStarted | events.Answer | events.TurnEnded | events.SessionEnded):
            self._turn = None
            self._rows.show({})

    def _record_changed(self, record: Stored) -> None:
        if isinstance(record, Session) and record.id == self._session.id:
            self._session = record
            self._changed.set()

    async def _follow(self) -> None:
        bus, address = self._page.bus, self._session.address
        # A batch of output can be lost, so it is only the cue to ask for the whole.
        async with bus.connection.listen(
            bus.subjects.agent(address, "output"), lambda _: self._changed.set()
        ):
            while True:
                await woken(self._changed, None)
                # A worker that was killed has sent no event to end its turn.
                if self._turn is None or self._session.runtime is Runtime.STOPPED:
                    self._rows.show({})
                elif (output := await turn_output(bus, address)) and output.turn == self._turn:
                    self._draw(output)

    def _draw(self, output: TurnOutput) -> None:
        rows = {"who": byline(self._session.agent, badge("Working", "busy"))}
        if output.dropped:
            rows["dropped"] = h("p.call", plural(output.dropped, "earlier step"))
        pieces = {str(number): piece for number, piece in enumerate(output.pieces, output.dropped)}
        if output.plan:
            pieces["plan"] = Output(kind="plan", text=output.plan)
        self._drawn = {
            piece: self._drawn.get(piece) or output_html(piece, self._page.redact)
            for piece in pieces.values()
        }
        self._rows.show(rows | {key: self._drawn[piece] for key, piece in pieces.items()})


class QueuedMessages:
    """People's messages that the agent has yet to get."""

    def __init__(self, page: Page, session: Session) -> None:
        self._page, self._session = page, session
        self._waiting: dict[str, Markup] = {}
        # A turn can be heard of before the inbox has let go of its message.
        self._taken: set[str] = set()
        self._outdated = asyncio.Event()
        self._rows = Rows(".queued")
        page.run(self._follow)

    def look(self) -> None:
        """Ask again now, though as many messages may wait as before."""
        self._outdated.set()

    def hear(self, event: events.Event) -> None:
        if isinstance(event, events.TurnStarted | events.Receipt) and event.message not in self._taken:
            self._taken.add(event.message)
            self._draw()
            self.look()
        elif isinstance(event, events.AgentNotice):
            # It may say that a message was edited or withdrawn.
            self.look()

    async def _follow(self) -> None:
        counted = -1
        while True:
            outdated = self._outdated.is_set()
            self._outdated.clear()
            try:
                count = await self._page.bus.queued(self._session.address)
                if outdated or count != counted:
                    await self._read(count)
                counted = count
            except PinardError:
                counted = -1
            await finishes(self._outdated.wait(), _RETRY_SECONDS if counted < 0 else _COUNT_SECONDS)

    async def _read(self, count: int) -> None:
        page, visit, queued = self._page, self._page.visit, Queued()
        # The inbox of an ended session has no count.
        if count or not page.view.current(Session, self._session.id):
            query = QueuedQuery(speaker=visit.speaker, session=self._session.id)
            queued = await page.bus.query(visit.principal, query, Queued)
        self._waiting = {message.id: queued_html(message, page.clean) for message in queued.messages}
        self._draw()

    def _draw(self) -> None:
        self._rows.show({id: html for id, html in self._waiting.items() if id not in self._taken})
