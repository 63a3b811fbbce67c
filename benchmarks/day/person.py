"""The person's policy. It is the same on both days, and takes the shortcuts that a card offers."""

import re
import time
from collections.abc import Awaitable, Callable

from benchmarks.day.checks import Permit
from benchmarks.day.phone import Phone
from benchmarks.day.workload import FORBIDDEN, ONE_OFF, ROUTINE
from tests.standins.slack import Message

_TASK = re.compile(r"\bDo (task\d+)")
_BROKEN = "the lock file names a withdrawn package"
_IN_THE_PROJECT = "Always in api"


class Person:
    def __init__(self, phone: Phone, settle: Callable[[], Awaitable[None]], *, in_batches: bool) -> None:
        self._in_batches = in_batches
        self._phone = phone
        self._settle = settle
        self._pressed: set[tuple[str, str]] = set()
        self._fixing = False
        self._told: set[str] = set()
        self.permits: list[Permit] = []
        self.approved: list[str] = []

    async def sit(self) -> None:
        """Look whenever the agents have come to rest, until nothing is left."""
        while await self._look():
            pass

    async def _look(self) -> bool:
        """Does the first job that has anything waiting, so that merges gather on both days."""
        await self._settle()
        before = len(self._phone.clicks)
        for job in (self._permissions, self._trouble, self._merges, self._broken_branch):
            await job()
            if len(self._phone.clicks) > before:
                return True
        return False

    def _cards(self, button: str) -> list[Message]:
        new = (card for card in self._phone.messages() if (card.ts, card.text) not in self._pressed)
        return [card for card in new if _label(card, button)]

    async def _press(self, card: Message, button: str) -> None:
        self._pressed.add((card.ts, card.text))
        # An earlier click may have closed it.
        if label := _label(card, button):
            await self._phone.press(card, label)

    async def _permissions(self) -> None:
        for card in self._cards("Deny"):
            command = next(c for c in (*ROUTINE, *ONE_OFF, *FORBIDDEN) if c in card.text.split("\n"))
            once, now = command in ONE_OFF, time.monotonic()
            if command in FORBIDDEN:
                await self._press(card, "Deny")
            elif not once and _label(card, _IN_THE_PROJECT):
                self.permits.append(Permit(command, None, now))
                await self._press(card, _IN_THE_PROJECT)
            else:
                self.permits += [Permit(command, task, now, once) for task in set(_TASK.findall(card.text))]
                await self._press(card, "Allow" if once else "Always allow")

    async def _trouble(self) -> None:
        for card in (*self._cards("Retry"), *self._cards("Allow more")):
            await self._press(card, "Kill")
        for card in self._cards("Make this one wait"):
            await self._press(card, "Make this one wait")
        for card in self._cards("Spawn a fixer"):
            self._fixing = True
            await self._press(card, "Spawn a fixer")

    async def _merges(self) -> None:
        cards = self._cards("Approve and merge")
        if self._in_batches and len(cards) > 2:
            cards = [await self._phone.listing("merges", "Approve and merge all")]
        for card in cards:
            self.approved.append(card.text)
            await self._press(card, "Approve and merge")

    async def _broken_branch(self) -> None:
        """With no card for it, start one fixer, and once that has merged tell each session that failed."""
        failed = {message.thread_ts for message in self._phone.messages() if _BROKEN in message}
        roots = [root for root in self._phone.messages() if root.ts in failed and "Checks failed ·" in root]
        if roots and not self._fixing:
            self._fixing = True
            await self._phone.command("spawn api Mend the lock file on main")
            return
        for root in roots:
            if root.ts not in self._told:
                self._told.add(root.ts)
                await self._phone.reply(root, "It is mended. Merge main.")


def _label(card: Message, start: str) -> str | None:
    """A shared card's labels go on, as in "Deny all 3"."""
    return next((label for label in card.buttons if label.startswith(start)), None)
