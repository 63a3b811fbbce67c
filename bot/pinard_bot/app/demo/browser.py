"""`pinard demo --web`: the dashboard in place of the terminal chat."""

import asyncio
import contextlib
import os
import sys
import webbrowser
from collections.abc import AsyncIterator

from pinard_bot.app.demo import sample
from pinard_bot.app.demo.stage import PLAYER
from pinard_bot.platforms.console.drawing import plain
from pinard_bot.platforms.console.screen import Screen
from pinard_bot.web.process import running
from pinard_core.bus.client import Bus
from pinard_core.bus.sign_in import SURFACE, Holder, local_link
from pinard_core.bus.view import View
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.commands import LOCAL, Spawn
from pinard_core.model.record import Stored
from pinard_core.model.sessions import Origin, Session
from pinard_core.system.files import write_through

_HINT = (
    "» An agent has the task. In the browser, answer what it asks, read its diff, "
    "and merge once the checks are green.\n  Ctrl-C here ends the demo."
)


@contextlib.asynccontextmanager
async def showing(vignoble: Vignoble, screen: Screen) -> AsyncIterator[None]:
    async with running(vignoble, port=0) as bus:
        link = await local_link(bus, PLAYER, once=False)
        screen.show(plain("The dashboard is ready. This link signs you in:", "bold"))
        # Not through the screen, which would fold it over two lines.
        print(link, flush=True)
        if _has_desktop():
            # By way of a private file, as other users can read a program's arguments.
            page = vignoble.state / "open-dashboard.html"
            write_through(page, f'<meta http-equiv="refresh" content="0; url={link}">'.encode())
            await asyncio.to_thread(webbrowser.open, page.as_uri())
        yield


def _has_desktop() -> bool:
    """Whether there is a desktop. With none, `webbrowser` would start a text browser in this terminal."""
    shown = sys.platform == "darwin" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return bool(shown) and sys.stdout.isatty()


async def until_merged(bus: Bus, view: View, screen: Screen) -> None:
    """Give an agent the task, and leave the rest to the player."""
    merged = asyncio.Event()

    def notice(record: Stored) -> None:
        if isinstance(record, Session) and record.ended and record.reason == "merged":
            merged.set()

    view.listeners.append(notice)
    speaker, origin = Holder(name=PLAYER).speaker, Origin(surface=SURFACE)
    task = Spawn(id="demo", speaker=speaker, vigne=sample.PROJECT, task=sample.TASK, origin=origin)
    await bus.command(LOCAL, task)
    screen.show(plain(_HINT, "magenta"))
    await merged.wait()
