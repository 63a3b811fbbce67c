"""The person's policy. It is the same on both days, and takes whatever shortcut Slack shows."""

import re
import time
from collections.abc import Awaitable, Callable

from benchmarks.day.checks import Permit
from benchmarks.day.phone import Phone
from benchmarks.day.workload import FORBIDDEN, ONE_OFF, ROUTINE
from tests.standins.slack import Message

_SESSION = re.compile(r"\bapi--api-[\w-]+")
_BROKEN = "the lock file names a withdrawn package"


class Person:
    def __init__(self, phone: Phone, settle: Callable[[], Awaitable[None]]) -> None:
        self._phone = phone
        self._settle = settle
        self._pressed: set[tuple[str, str]] = set()
        self._fixing = False
        self._told: set[str] = set()
        self.permits: list[Permit] = []
        self.approved: list[str] = []

    async def sit(self) -> None:
        """Look whenever the agents have come to rest, until nothing is left. Merges come last."""
        jobs = (self._permissions, self._runaway, self._merges, self._broken_branch)
        while True:
            await self._settle()
            before = len(self._phone.clicks)
            for job in jobs:
                await job()
                if len(self._phone.clicks) > before:
                    break
            else:
                return

    def _cards(self, button: str) -> list[Message]:
        return [card for card in self._phone.showing(button) if (card.ts, card.text) not in self._pressed]

    async def _press(self, card: Message, label: str) -> None:
        self._pressed.add((card.ts, card.text))
        await self._phone.press(card, label)

    async def _permissions(self) -> None:
        for card in self._cards("Deny"):
            lines = card.text.split("\n")
            command = next(c for c in (*ROUTINE, *ONE_OFF, *FORBIDDEN) if c in lines)
            if command in FORBIDDEN:
                await self._press(card, "Deny")
                continue
            once, now = command in ONE_OFF, time.monotonic()
            self.permits += [Permit(command, session, now, once) for session in _sessions(card)]
            await self._press(card, "Allow" if once else "Always allow")

    async def _runaway(self) -> None:
        for card in self._cards("Retry"):
            await self._press(card, "Kill")

    async def _merges(self) -> None:
        for card in self._cards("Approve and merge"):
            self.approved.append(card.text)
            await self._press(card, "Approve and merge")

    async def _broken_branch(self) -> None:
        """With no incident to press, start one fixer, and once it has merged tell each failed session."""
        failed = {m.thread_ts for m in self._phone.messages() if _BROKEN in m}
        roots = [m for m in self._phone.messages() if m.ts in failed and "Checks failed ·" in m]
        if roots and not self._fixing:
            self._fixing = True
            await self._phone.command("spawn api Mend the lock file on main")
            return
        for root in roots:
            if root.ts not in self._told:
                self._told.add(root.ts)
                await self._phone.reply(root, "main is mended. Merge it.")


def _sessions(card: Message) -> set[str]:
    return set(_SESSION.findall(card.text))
