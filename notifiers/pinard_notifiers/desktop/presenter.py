"""Keeps the screen in line with the open asks, and turns clicks into decisions."""

import asyncio
import contextlib
import itertools
import logging
import math
import time
from collections.abc import Coroutine, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from pinard_core.bus.client import Pending
from pinard_core.bus.view import View
from pinard_core.client.identity import ClientIdentity
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.asks import Ask
from pinard_core.model.commands import LOCAL, Decide
from pinard_core.model.errors import PinardError, Unavailable
from pinard_core.model.limits import check_message
from pinard_core.model.record import Stored
from pinard_core.model.roles import Directory, Speaker
from pinard_core.model.sessions import Session
from pinard_core.model.text import Redactor, secrets_in
from pinard_core.plugins.terminals.web import browse, open_dashboard
from pinard_core.system.local_user import new_id
from pinard_core.system.service import woken
from pinard_notifiers.desktop import popups
from pinard_notifiers.desktop.board import Board, Call, calls
from pinard_notifiers.desktop.popups import OPEN, Popup
from pinard_notifiers.desktop.screen import NoDesktop, Screen

log = logging.getLogger(__name__)

# A redrawn popup is a new one to the desktop, so a summary changes only after this long a lull.
_SUMMARY_SECONDS = 5
# On a busy installation the lull may never come.
_LONGEST_HOLD_SECONDS = 30
_SUMMARY = Call("", 0)
_MOST_NOTICES = 2


class _Wanted(NamedTuple):
    popup: Popup
    covers: list[Call]


class _Shown(NamedTuple):
    wanted: _Wanted
    id: str


class Presenter:
    def __init__(self, vignoble: Vignoble, screen: Screen, board: Board, speaker: Speaker) -> None:
        self._vignoble = vignoble
        self._screen = screen
        self._board = board
        self._speaker = speaker
        self._redact = Redactor(secrets_in(vignoble.env))
        self._source: tuple[ClientIdentity, View] | None = None
        self._shown: dict[Call, _Shown] = {}
        # The latest answers to clicks that failed. Each has the key of no ask, with a number of its own.
        self._notices: dict[Call, _Wanted] = {}
        self._calls: list[Call] = []
        self._still_since = 0.0
        self._held_since = math.inf
        self._numbers = itertools.count(1)
        self._acting: set[asyncio.Task[None]] = set()
        self._changed = asyncio.Event()

    @contextlib.contextmanager
    def following(self, identity: ClientIdentity, view: View) -> Iterator[None]:
        """Show the view's asks while inside. Outside, nothing is known to be open."""
        self._source = identity, view
        view.listeners.append(self._notice)
        self._changed.set()
        try:
            yield
        finally:
            self._source = None
            self._changed.set()

    def _notice(self, record: Stored) -> None:
        if isinstance(record, Ask | Directory):
            self._changed.set()

    async def draw_forever(self) -> None:
        try:
            while True:
                drawing = asyncio.create_task(self._draw())
                await woken(self._changed, await asyncio.shield(drawing))
        finally:
            # A popup can be taken down only once the desktop has given its id.
            await asyncio.gather(drawing, return_exceptions=True)
            with contextlib.suppress(NoDesktop):
                while self._shown and not self._screen.lost.is_set():
                    await self._screen.clear(self._shown.popitem()[1].id)

    async def _draw(self) -> float | None:
        """Change one popup at a time, as an ask may close meanwhile. Returns when to look again."""
        while True:
            wanted, wait = self._wanted(), None
            summary, now = self._shown.get(_SUMMARY), time.monotonic()
            since = min(self._held_since, now)
            left = min(self._still_since + _SUMMARY_SECONDS, since + _LONGEST_HOLD_SECONDS) - now
            if summary and left > 0 and wanted.keys() & {_SUMMARY, *summary.wanted.covers}:
                self._held_since = since
                others = {key: each for key, each in wanted.items() if key not in summary.wanted.covers}
                wanted, wait = others | {_SUMMARY: summary.wanted}, left
            if stale := [key for key, shown in self._shown.items() if wanted.get(key) != shown.wanted]:
                await self._screen.clear(self._shown.pop(stale[0]).id)
            elif missing := [key for key in wanted if key not in self._shown]:
                key, new = missing[0], wanted[missing[0]]
                id = await self._screen.show(new.popup, partial(self._answered, key, new.covers))
                self._shown[key] = _Shown(new, id)
            else:
                if wait is None:
                    self._held_since = math.inf
                return wait

    def _wanted(self) -> dict[Call, _Wanted]:
        if not self._source:
            return dict(self._notices)
        identity, view = self._source
        asks, actor, room = view.live(Ask), identity.actor(view.directory, self._speaker), self._screen.room
        current = (
            calls(asks.values(), actor.name, hears_all=identity.principal == LOCAL) if actor.role else []
        )
        if current != self._calls:
            self._calls, self._still_since = current, time.monotonic()
        most = room.popups and room.popups - len(self._notices)
        alone, summed_up = self._board.arrange(current, time.monotonic(), most)
        wanted = {c: _Wanted(popups.ask_popup(asks[c.ask], actor, room, self._redact), [c]) for c in alone}
        if summed_up:
            summary = popups.summary_popup([asks[call.ask] for call in summed_up], room, self._redact)
            wanted[_SUMMARY] = _Wanted(summary, summed_up)
        return self._notices | wanted

    def _answered(self, key: Call, covers: list[Call], option: str, text: str) -> None:
        # The desktop has closed it. This waits for `_draw` to note a popup that is answered at once.
        asyncio.get_running_loop().call_soon(self._forget, key)
        if key != _SUMMARY and not key.ask:
            self._notices.pop(key, None)
            return
        if key == _SUMMARY and option == popups.SHOW_OLDEST:
            # Some may have closed since it was drawn.
            self._board.singled_out.update([call for call in covers if call in self._calls][:1])
            return
        self._board.put_aside.update(covers)
        if option:
            self._start(self._open(covers) if option == OPEN else self._decide(key, option, text))

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._acting.add(task)
        task.add_done_callback(self._acting.discard)

    def _forget(self, key: Call) -> None:
        self._shown.pop(key, None)
        self._changed.set()

    def _connected(self) -> tuple[ClientIdentity, View]:
        if not self._source:
            raise Unavailable("The bus cannot be reached.")
        return self._source

    async def _open(self, covers: list[Call]) -> None:
        """Open a lone ask's thread, or else the dashboard's queue. Failing both, the popup comes back."""
        try:
            identity, view = self._connected()
            ask = None if covers[1:] else view.current(Ask, covers[0].ask)
            session = view.current(Session, ask.session) if ask else None
            if address := session and popups.thread_address(session):
                await asyncio.to_thread(browse, self._vignoble, address)
            elif identity.principal == LOCAL:
                await open_dashboard(self._vignoble, identity.bus, "/asks", "asks")
            else:
                raise PinardError("There is no thread to open. Read it with: pinard asks")
        except PinardError as error:
            self._board.put_aside.difference_update(covers)
            self._tell("Nothing was opened", covers[0], error)

    async def _decide(self, call: Call, option: str, text: str) -> None:
        try:
            check_message(text)
            identity, _ = self._connected()
            command = Decide(id=new_id(), speaker=self._speaker, ask=call.ask, option=option, text=text)
            log.info("Ask %s: %s", call.ask, (await identity.bus.command(identity.principal, command)).text)
        except Pending as error:
            self._tell("Your answer is not confirmed yet", call, error)
        except PinardError as error:
            # If the ask is still open, its popup comes back.
            self._board.put_aside.discard(call)
            unsent = isinstance(error, Unavailable)
            self._tell(
                "Your answer did not reach Pinard" if unsent else "Your answer was refused", call, error
            )

    def _tell(self, title: str, call: Call, error: PinardError) -> None:
        log.warning("Ask %s: %s: %s", call.ask, title, error)
        notice = replace(popups.notice(title, self._redact(f"{error}\nAbout {call.ask}")), answers=True)
        self._notices[Call("", next(self._numbers))] = _Wanted(notice, [])
        self._notices = dict(list(self._notices.items())[-_MOST_NOTICES:])
        self._changed.set()
