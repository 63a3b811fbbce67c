"""Where lines come from and cards go, when nothing can be redrawn: a pipe, a file, or the demo's player."""

import asyncio
import concurrent.futures
import contextlib
import os
import sys
import threading
from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import dataclass

from rich.console import Console, RenderableType

from pinard_bot.platforms.console.drawing import plain
from pinard_core.model.text import clip

_WIDEST = 100
_LINES_AHEAD = 100
_ECHOED_CHARACTERS = 2000


@dataclass(frozen=True)
class Place:
    """What the prompt says about where a line will go."""

    label: str = ""
    prompt: str = ""


class Screen:
    progress_seconds = 3.0
    # Whether lines come faster than anyone could read their answers.
    scripted = True

    def __init__(self) -> None:
        # None ends the chat.
        self.typed: asyncio.Queue[str | None] = asyncio.Queue(_LINES_AHEAD)
        self.place: Callable[[], Place] = Place
        self.completions: Callable[[str], Iterable[tuple[str, str]]] = lambda _: ()
        self._console = Console(markup=False, emoji=False, highlight=False)
        self._live: dict[str, str] = {}

    @contextlib.asynccontextmanager
    async def reading(self) -> AsyncIterator[None]:
        """While inside, lines arrive in `typed`."""
        yield

    def show(self, drawing: RenderableType, *, gap: bool = True) -> None:
        with self._console.capture() as captured:
            self._console.print(drawing, width=min(self._console.width, _WIDEST))
        lines = captured.get().removesuffix("\n").split("\n")
        self._write(("\n" if gap else "") + "".join(f"{line.rstrip(' ')}\n" for line in lines))

    def echo(self, line: str) -> None:
        text = clip(line, _ECHOED_CHARACTERS).replace("\n", "\n  ")
        self.show(plain(f"{self.place().prompt}> {text}", "bold"))

    def live(self, key: str, text: str) -> None:
        """Something that will soon be out of date. Empty text takes it away."""
        newest = text.rpartition("\n")[2]
        if newest and newest != self._live.get(key, "").rpartition("\n")[2]:
            self.show(plain(f"  {newest}", "dim"), gap=False)
        self._keep(key, text)

    def refresh(self) -> None:
        """Redraw the prompt, if there is one, because `place` has changed."""

    def _keep(self, key: str, text: str) -> None:
        self._live[key] = text
        if not text:
            del self._live[key]

    def _write(self, text: str) -> None:
        try:
            print(text, end="", flush=True)
        except OSError:
            # The reader or the terminal has gone, and the flush at exit would fail too.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            with contextlib.suppress(asyncio.QueueFull):
                self.typed.put_nowait(None)


class PipedScreen(Screen):
    @contextlib.asynccontextmanager
    async def reading(self) -> AsyncIterator[None]:
        # A thread, because the event loop cannot watch a regular file.
        threading.Thread(target=self._read, args=(asyncio.get_running_loop(),), daemon=True).start()
        yield

    def _read(self, loop: asyncio.AbstractEventLoop) -> None:
        def hand_over(line: str | None) -> None:
            asyncio.run_coroutine_threadsafe(self.typed.put(line), loop).result()

        # Not sys.stdin, whose lock this thread would still hold when the interpreter exits.
        with (
            contextlib.suppress(concurrent.futures.CancelledError, RuntimeError),
            open(0, encoding="utf-8-sig", errors="replace", closefd=False) as lines,
        ):
            for line in lines:
                hand_over(line.removesuffix("\n"))
            hand_over(None)
