"""Joining a terminal to a vignoble's bus."""

import contextlib
import logging
import sys
from collections.abc import AsyncIterator, Iterator

from pinard_bot.inbound.chat import converse
from pinard_bot.platforms.console.drawing import plain
from pinard_bot.platforms.console.screen import PipedScreen, Screen
from pinard_bot.platforms.console.terminal import Terminal
from pinard_core.bus.client import Bus
from pinard_core.bus.credentials import connect
from pinard_core.bus.store_loss import on_one_store
from pinard_core.bus.view import View
from pinard_core.client.public import PUBLIC
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.commands import LOCAL
from pinard_core.model.text import secrets_in


def keyboard_screen() -> Screen:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        return PipedScreen()
    from pinard_bot.platforms.console.prompt import PromptScreen

    return PromptScreen()


async def chat_in_terminal(vignoble: Vignoble, user: str) -> None:
    async with following(vignoble) as (bus, view):
        screen = keyboard_screen()
        projects = ", ".join(view.directory.vignes) or "none yet"
        screen.show(plain(f"Pinard, in {vignoble.name}. Projects: {projects}.", "bold"), gap=False)
        screen.show(plain("Type spawn PROJECT TASK to start an agent, or help.", "dim"), gap=False)
        await talk(vignoble, bus, view, screen, Terminal(screen, view, user))


@contextlib.asynccontextmanager
async def following(vignoble: Vignoble) -> AsyncIterator[tuple[Bus, View]]:
    async with connect(vignoble, LOCAL) as bus, View.follow(bus, *PUBLIC) as view, on_one_store(bus):
        yield bus, view


async def talk(vignoble: Vignoble, bus: Bus, view: View, screen: Screen, terminal: Terminal) -> None:
    with _logging_to(screen):
        secrets = secrets_in(vignoble.env)
        await converse(bus, view, terminal, local=True, ready=terminal.ready.set, secrets=secrets)


class _OnScreen(logging.Handler):
    def __init__(self, screen: Screen) -> None:
        super().__init__(logging.WARNING)
        self._screen = screen

    def emit(self, record: logging.LogRecord) -> None:
        self._screen.show(plain(self.format(record), "yellow"), gap=False)


@contextlib.contextmanager
def _logging_to(screen: Screen) -> Iterator[None]:
    """A line on standard error would land in the middle of the prompt."""
    root = logging.getLogger()
    before, root.handlers = root.handlers, [_OnScreen(screen)]
    try:
        yield
    finally:
        root.handlers = before
