"""`pinard demo`: the real engine and the terminal chat, with a guide beside them."""

import asyncio
import contextlib
import signal
from pathlib import Path

from rich.text import Text

from pinard_bot.app.demo import browser, sample, stage
from pinard_bot.app.demo.guide import OPENING, Guide, Step, dead_end
from pinard_bot.app.demo.thread import TerminalInThread
from pinard_bot.model.platform import Post
from pinard_bot.platforms.console.drawing import Numbered, plain
from pinard_bot.platforms.console.opening import following, keyboard_screen, talk
from pinard_bot.platforms.console.screen import Screen
from pinard_bot.platforms.console.terminal import Terminal
from pinard_core.bus.client import Bus
from pinard_core.bus.view import View
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import PinardError
from pinard_core.model.record import Stored
from pinard_core.model.sessions import Session
from pinard_core.supervisor.run import supervised
from pinard_core.system.processes import Finished

_SCRIPTED = "The agent is scripted: it calls no model."
_SCRIPTED_SECONDS = 120
_REAL_SECONDS = 900


def run_demo(folder: Path | None, agent: str, *, auto: bool, web: bool) -> int:
    """The exit status."""
    return asyncio.run(_staged(folder, agent, auto, web))


async def _staged(folder: Path | None, agent: str, auto: bool, web: bool) -> int:
    # A signal only asks, so that a second Ctrl-C cannot cut the cleaning short.
    signals: asyncio.Queue[int] = asyncio.Queue()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, number)
    screen = Screen() if auto or web else keyboard_screen()
    with stage.vignoble_in(folder) as vignoble:
        async with stage.isolated(vignoble):
            playing = asyncio.create_task(_play(vignoble, screen, agent, auto, web))
            signalled = asyncio.create_task(signals.get())
            await asyncio.wait([playing, signalled], return_when=asyncio.FIRST_COMPLETED)
            playing.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await playing
    kept = f"The vignoble is in {vignoble.root}: `pinard up` there starts it again."
    screen.show(plain(kept if folder else "Everything is stopped, and the sample is removed.", "dim"))
    return 128 + signalled.result() if signalled.done() else 0


async def _play(vignoble: Vignoble, screen: Screen, agent: str, auto: bool, web: bool) -> None:
    scripted = agent == stage.SCRIPTED
    who = _SCRIPTED if scripted else f"The agent is {agent}."
    screen.show(plain("Pinard demo", "bold"), gap=False)
    screen.show(plain(f"{who}\nThe bus, the daemon, the worker, git and the tests are real."), gap=False)
    await stage.lay_out(vignoble, agent)
    if not _show_tests(screen, await stage.run_tests(vignoble)):
        raise PinardError("The sample's test passes before any fix, so the demo would show nothing.")

    def report(line: str) -> None:
        if not line.startswith("Pinard is ready"):
            screen.show(plain(line, "yellow"), gap=False)

    seconds = _SCRIPTED_SECONDS if scripted else _REAL_SECONDS
    async with supervised(vignoble, report, extras=()), following(vignoble) as (bus, view):
        if not web:
            await _in_terminal(vignoble, bus, view, screen, auto, seconds)
            return
        async with browser.showing(vignoble, screen):
            if auto:
                await _in_terminal(vignoble, bus, view, screen, auto, seconds)
            else:
                await browser.until_merged(bus, view, screen)
                _show_tests(screen, await stage.run_tests(vignoble))
            screen.show(plain("» That is the whole job. Look around, then press Ctrl-C here.", "magenta"))
            await asyncio.Future()


async def _in_terminal(
    vignoble: Vignoble, bus: Bus, view: View, screen: Screen, auto: bool, seconds: float
) -> None:
    terminal = TerminalInThread(screen, view, stage.PLAYER)
    terminal.show_thread()
    leading = asyncio.create_task(_Tour(vignoble, screen, view, terminal, auto).lead(seconds))
    try:
        await talk(vignoble, bus, view, screen, terminal)
        if auto and not leading.done():
            raise PinardError("The demo ended before the fix was merged.")
    finally:
        leading.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await leading


def _show_tests(screen: Screen, tests: Finished) -> int:
    verdict = tests.output.strip().rpartition("\n")[2]
    line = f"The sample's tests on {sample.BRANCH} ({sample.TEST_COMMAND}): {verdict}"
    screen.show(plain(line, "red" if tests.code else "bold green"))
    return tests.code


class _Tour:
    def __init__(
        self, vignoble: Vignoble, screen: Screen, view: View, terminal: Terminal, auto: bool
    ) -> None:
        self._vignoble, self._screen, self._view, self._auto = vignoble, screen, view, auto
        self._guide = Guide()
        # None for each merge; else why there will be none.
        self._outcomes: asyncio.Queue[str | None] = asyncio.Queue()
        self._merged: set[str] = set()
        terminal.display.watchers.append(self._shown)
        view.listeners.append(self._changed)
        if auto:
            terminal.on_refusal = self._outcomes.put_nowait

    async def lead(self, seconds: float) -> None:
        self._take(OPENING)
        if not self._auto:
            while True:
                await self._outcomes.get()
                if not _show_tests(self._screen, await stage.run_tests(self._vignoble)):
                    self._take(Step("That is the whole job. Look around with help, or leave.", ["/quit"]))
        try:
            if problem := await asyncio.wait_for(self._outcomes.get(), seconds):
                raise PinardError(f"The demo failed. {problem}")
            if _show_tests(self._screen, await stage.run_tests(self._vignoble)):
                raise PinardError("The demo failed. A change was merged, but the sample's tests do not pass.")
        except TimeoutError:
            raise PinardError(f"The demo failed. Nothing was merged within {seconds:g} s.") from None
        finally:
            self._screen.typed.put_nowait(None)

    def _shown(self, post: Post, buttons: Numbered) -> None:
        session = self._view.current(Session, post.session)
        if post.kind == "root" and not session and post.session in self._merged:
            self._merged.remove(post.session)
            self._outcomes.put_nowait(None)
        elif self._auto and post.card.title == "The turn failed":
            self._outcomes.put_nowait("The agent's turn failed.")
        elif self._outcomes.empty() and (step := self._guide.after(post, buttons, session)):
            self._take(step)

    def _changed(self, record: Stored) -> None:
        if not isinstance(record, Session):
            return
        if record.ended and record.reason == "merged":
            self._merged.add(record.id)
        elif self._auto and (problem := dead_end(record)):
            self._outcomes.put_nowait(problem)

    def _take(self, step: Step) -> None:
        hint = Text(f"» {step.hint}", "magenta")
        for number, line in enumerate(step.lines):
            if self._auto:
                self._screen.typed.put_nowait(line)
            else:
                hint.append("\n  Then: " if number else "\n  Type: ").append(line, "bold")
        self._screen.show(hint)
