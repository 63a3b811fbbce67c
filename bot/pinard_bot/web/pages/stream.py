"""The conversation and timeline tabs: one part of the history, and then what happens."""

import asyncio
import contextlib

from markupsafe import Markup

from pinard_bot.model.cards import LiveTurn
from pinard_bot.web.pages.frame import Page
from pinard_bot.web.pages.history import Place, Reading, Window, entry_html
from pinard_bot.web.pages.markup import card_html, empty, h, joined
from pinard_bot.web.pages.regions import Region, Rows
from pinard_core.bus.client import decode
from pinard_core.bus.connection import Msg
from pinard_core.model.events import Answer, SessionEnded, TurnEnded, TurnStarted
from pinard_core.model.messages import Output
from pinard_core.model.sessions import Session
from pinard_core.system.service import retry_forever

_NOTHING_YET = empty("Nothing yet", "What is said and done shows here as it happens.")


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
