"""Popups as a process: it outlasts the bus, the desktop's notification service, and sleep."""

import asyncio
import contextlib
import logging
import time

import filelock

from pinard_core.bus.connection import OVER_RATE_SECONDS, Connection, OverRate
from pinard_core.bus.view import View
from pinard_core.client.identity import connect_as_user
from pinard_core.client.public import PUBLIC
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import ConfigError, Refused
from pinard_core.system.local_user import speaker
from pinard_core.system.service import announce_ready, first, retry_forever, serve
from pinard_notifiers.desktop import here, popups
from pinard_notifiers.desktop.board import Board
from pinard_notifiers.desktop.presenter import Presenter
from pinard_notifiers.desktop.screen import NoDesktop, Screen

log = logging.getLogger(__name__)

_TICK_SECONDS = 1
# With no news for this long, what the popups say can no longer be vouched for.
_STALE_SECONDS = 10


def main(vignoble: Vignoble, *, wait: bool = False) -> None:
    """Show popups until signalled. Unless told to wait, raise NoDesktop if there is none at the start."""
    with _alone(vignoble):
        here.prepare_loop()
        serve(_on_each_screen(vignoble, wait))


def _alone(vignoble: Vignoble) -> contextlib.AbstractContextManager[object]:
    vignoble.state.mkdir(mode=0o700, exist_ok=True)
    try:
        return filelock.FileLock(vignoble.state / "desktop.lock", mode=0o600).acquire(blocking=False)
    except filelock.Timeout:
        raise ConfigError(f"Another process shows the popups of {vignoble.name}.") from None


async def _on_each_screen(vignoble: Vignoble, wait: bool) -> None:
    board, told = Board(), ""
    while True:
        try:
            async with here.open_screen(vignoble.state / "popups") as screen:
                wait, told = True, ""
                log.info("Showing popups on %s. %s", screen.name, screen.advice)
                try:
                    await _present(vignoble, screen, board)
                except Refused as error:
                    # Started at login, it has no terminal to say this in.
                    await screen.show(popups.notice("Pinard's popups have stopped", str(error)))
                    raise
        except NoDesktop as error:
            if not wait:
                raise
            if told != (told := str(error)):
                log.warning("%s Trying again.", error)
            await asyncio.sleep(_TICK_SECONDS)


async def _present(vignoble: Vignoble, screen: Screen, board: Board) -> None:
    """Show the asks until the screen is lost."""
    presenter = Presenter(vignoble, screen, board, speaker().but(surface="desktop"))
    await first(presenter.draw_forever(), _follow_forever(vignoble, presenter), screen.lost.wait())


async def _follow_forever(vignoble: Vignoble, presenter: Presenter) -> None:
    while True:
        try:
            await retry_forever(lambda: _follow(vignoble, presenter))
        except OverRate:
            await asyncio.sleep(OVER_RATE_SECONDS)


async def _follow(vignoble: Vignoble, presenter: Presenter) -> None:
    """Follow the asks on a new connection and view, as one that was slept through can look alive."""
    async with (
        connect_as_user(vignoble, patient=True) as identity,
        View.follow(identity.bus, *PUBLIC) as view,
    ):
        with presenter.following(identity, view):
            announce_ready()
            await _out_of_touch(identity.bus.connection)
    log.info("Out of touch with the bus. Popups return once it is known what is still open.")


async def _out_of_touch(connection: Connection) -> None:
    """Return after a sleep or a long outage. Nothing announces a sleep, and only the wall clock counts it."""
    in_touch = time.time()
    while True:
        await asyncio.sleep(_TICK_SECONDS)
        if time.time() - in_touch > _STALE_SECONDS:
            return
        if connection.connected:
            in_touch = time.time()
