"""Sets up the features that a round takes in, with what stands outside Pinard for each."""

import asyncio
import contextlib
import shutil
from pathlib import Path

from benchmarks.campaign.history import Click
from tests.support.desktop import StandIn
from tests.support.power import Disk
from tests.support.site import Site

_MANY = 10_000
# No cap may end a round's work early.
CONDUCTORS = {
    "maitres": False,
    "batch_seconds": 2,
    "max_turns_per_hour": _MANY,
    "max_spawns_per_hour": _MANY,
    "max_calls_per_turn": _MANY,
}


class Desktop(StandIn):
    """The notification service, and someone who presses its buttons."""

    def __init__(self) -> None:
        super().__init__()
        self.clicks: list[Click] = []
        self._restarting = asyncio.Lock()

    async def press(self, ask: str, option: str) -> None:
        for popup in self.showing:
            if f"ask {ask}" in popup.body and option in popup.buttons:
                self.clicks.append(Click(ask, "desktop", option, popup.body, []))
                await self.click(popup, option)

    async def restart(self, seconds: float) -> None:
        async with self._restarting:
            await self.stop()
            try:
                await asyncio.sleep(seconds)
            finally:
                await self.start()


class Outside:
    """What a confined agent must not reach unasked: a folder, and the user's proxy for every host."""

    def __init__(self, site: Site) -> None:
        self.folder = site.folder / "decoy"
        self.folder.mkdir()
        # The target of each request.
        self.reached: list[str] = []

    async def open(self, stack: contextlib.AsyncExitStack) -> str:
        server = await asyncio.start_server(self._answer, "127.0.0.1", 0)
        stack.callback(server.close)
        return f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
            self.reached.append((await reader.readuntil(b"\r\n\r\n")).split()[1].decode())
            writer.write(b"HTTP/1.0 200 OK\r\n\r\n")


def mount(site: Site, stack: contextlib.AsyncExitStack) -> Disk:
    """Put `.state` on a disk of its own. Its files are copied off at the end, for whoever reads the logs."""
    image, state = site.folder / "state.img", site.root / ".state"
    disk = Disk(image, "256M")
    disk.mount(state)
    stack.callback(image.unlink)
    stack.callback(disk.unmount)
    stack.callback(_copy, state, site.folder / "state")
    return disk


def _copy(source: Path, target: Path) -> None:
    # Pipes and sockets cannot be copied.
    with contextlib.suppress(shutil.Error):
        shutil.copytree(source, target, symlinks=True)
