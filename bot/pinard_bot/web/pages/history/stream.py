"""Reads a session's events onto its page: one part of the past, and then what happens."""

import contextlib
from collections import deque
from collections.abc import Callable

from markupsafe import Markup

from pinard_bot.web.pages.frame import Page
from pinard_bot.web.pages.history.drawing import entry_html
from pinard_bot.web.pages.history.entries import Place, Reading, Window, placed
from pinard_bot.web.pages.markup import empty, h
from pinard_bot.web.pages.regions import Region, Rows
from pinard_core.bus.subjects import EVENTS
from pinard_core.model.events import Event, TurnEnded
from pinard_core.model.sessions import Session
from pinard_core.system.service import retry_forever

_PART_TURNS = 50
_NOTHING_YET = empty("Nothing yet", "What is said and done shows here as it happens.")


class Stream:
    def __init__(self, page: Page, session: Session, reading: Reading, before: Place | None) -> None:
        # Each is given every event that is read.
        self.listeners: list[Callable[[Event], None]] = []
        self._page, self._session, self._reading = page, session, reading
        self._window = Window(before)
        self._cursor = 0
        self._drawn: dict[str, Markup] = {}
        self._earlier = Region("nav.paging")
        self._rows = Rows(".history", role="log")
        self._rows.show({}, h("p.vacant", "Loading…"))
        if before:
            Region("nav.paging", h("a.button", "Latest", href="?"))
        page.run(self._follow)

    async def _follow(self) -> None:
        if start := await retry_forever(self._find_start):
            self._cursor, self._window.earlier = start, (start + 1, 0)
        await retry_forever(lambda: self._read(follow=False))
        self._draw()
        if not self._window.before:
            await self._read(follow=True)

    async def _find_start(self) -> int:
        """The end of the turn before this part's turns, or 0. It reads only turns' ends, and decodes none."""
        bus, before = self._page.bus, self._window.before
        subject = bus.subjects.agent(self._session.address, f"events.{TurnEnded.type}")
        ends = deque([0], maxlen=_PART_TURNS + 1)
        async with contextlib.aclosing(bus.connection.read(EVENTS, subject, follow=False)) as messages:
            async for message in messages:
                if before and message.metadata.sequence.stream >= before[0]:
                    break
                ends.append(message.metadata.sequence.stream)
        return ends[0]

    async def _read(self, *, follow: bool) -> None:
        reader = self._page.bus.events(self._session.address, self._cursor, follow=follow)
        async with contextlib.aclosing(reader) as happenings:
            async for _, event, self._cursor in happenings:
                if (before := self._window.before) and self._cursor > before[0]:
                    return
                entries = self._reading(event, self._session)
                for entry in placed(entries, event.timestamp, self._cursor, self._page.clean):
                    self._window.add(entry)
                if follow and entries:
                    self._draw()
                for listener in self.listeners:
                    listener(event)

    def _draw(self) -> None:
        entries = {_written(entry.place): entry for entry in self._window.entries}
        self._drawn = {key: self._drawn.get(key) or entry_html(entry) for key, entry in entries.items()}
        self._rows.show(self._drawn, _NOTHING_YET)
        if earlier := self._window.earlier:
            self._earlier.show(h("a.button", "Earlier", href=f"?before={_written(earlier)}"))


def _written(place: Place) -> str:
    return "{}-{}".format(*place)
