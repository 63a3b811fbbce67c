"""One person at the terminal, with the methods of `platforms.py`, reading only what is printed.

The chat runs in the test's process, since a pipe cannot carry a pasted message of several lines.
tests/bot/platforms/console has it as a process, on pipes and in tmux.
"""

import asyncio
import contextlib
import re
from dataclasses import dataclass

from pinard_bot.inbound.chat import converse
from pinard_bot.platforms.console.screen import Screen
from pinard_bot.platforms.console.terminal import Terminal
from pinard_core.model.text import headline, secrets_in
from tests.journeys.surfaces.platforms import SESSION, Thread
from tests.support.site import eventually

_BUTTON = re.compile(r"\[(\d+)\] (\S+(?: \S+)*)")


@dataclass(eq=False)
class Printed:
    raw: str

    @property
    def is_card(self):
        return self.raw.lstrip("\n").startswith(("╭", "│"))

    @property
    def text(self):
        return "\n".join(line.strip("│ ") for line in self.raw.strip("\n").split("\n"))

    @property
    def numbers(self):
        return {label: number for number, label in _BUTTON.findall(self.text)}

    @property
    def buttons(self):
        return list(self.numbers)

    def __contains__(self, text):
        return " ".join(text.split()) in " ".join(self.text.split())


class _Paper(Screen):
    scripted = False

    def __init__(self):
        super().__init__()
        self.printed = []

    def echo(self, line):
        """What was typed must not pass for an answer."""

    def _write(self, text):
        self.printed.append(Printed(re.sub(r"\x1b\[[\d;]*m", "", text)))


class AtTerminal:
    surface, name = "terminal", "tester"

    def __init__(self, site):
        self._site, self._screen = site, _Paper()
        self._before_last_line = set()

    @contextlib.asynccontextmanager
    async def running(self):
        site = self._site
        terminal = Terminal(self._screen, site.view, self.name)
        chat = asyncio.create_task(
            converse(
                site.bus,
                site.view,
                terminal,
                local=True,
                ready=terminal.ready.set,
                secrets=secrets_in(site.env),
            )
        )
        try:
            await self.until(terminal.ready.is_set)
            yield self
        finally:
            chat.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await chat
            # pytest shows this only if the test failed.
            print("".join(printed.raw for printed in self._screen.printed)[-6000:])

    async def until(self, condition):
        return await eventually(condition)

    async def _type(self, line):
        self._before_last_line = set(self._screen.printed)
        await self._screen.typed.put(line)

    async def _sees(self, text, where=lambda _: True):
        return (await self.until(lambda: [p for p in self._screen.printed if text in p and where(p)]))[-1]

    async def command(self, *words):
        await self._type(f"/pinard {' '.join(words)}")

    async def spawn(self, task):
        await self.command("spawn", "api", task)
        return Thread(SESSION.search((await self._sees("You are in the thread of")).text)[0])

    def roots(self):
        return [printed for printed in self._screen.printed if "started by" in printed]

    def roots_of(self, text):
        return [root for root in self.roots() if text in root]

    async def reply(self, thread, text, files=None):
        await self._type(f"/in {thread.session}")
        if files:
            ((name, content),) = files.items()
            (path := self._site.folder / name).write_bytes(content)
            text = f"/file {path} {text}"
        await self._type(text)
        return text

    async def click(self, post, label):
        await self._type(post.numbers[label])

    async def answer(self, post, label, text):
        await self.click(post, label)
        await self._type(text)

    async def kill(self, thread):
        await self.reply(thread, "/kill")

    def posts(self, thread, text=""):
        return [printed for printed in self._screen.printed if printed.is_card and text in printed]

    async def posted(self, thread, text, button=None):
        return await self._sees(text, lambda printed: printed.is_card and button in (None, *printed.buttons))

    async def told(self, text, button=None):
        earlier = self._before_last_line
        return await self._sees(text, lambda new: new not in earlier and button in (None, *new.buttons))

    async def progress(self, thread, text):
        await self._sees(text, lambda printed: not printed.is_card)

    async def status(self, thread, words):
        """A live session's shows in the prompt."""
        await self.until(lambda: words in self._screen.place().label or self.posts(thread, f"{words} · api"))

    async def receipt(self, reply, status):
        await self._sees(f"{status}: {headline(reply, 60)}")

    async def closed(self, card, words):
        await self._sees(words)

        async def refused():
            await self.click(card, card.buttons[0])
            return any(f"no longer offered. {words}" in printed for printed in self._screen.printed)

        await self.until(refused)

    def whole(self, thread):
        return "\n".join(post.text for post in self.posts(thread))
