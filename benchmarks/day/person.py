"""The person's policy. It takes the shortcuts that Pinard offers."""

import time

from benchmarks.day.outside import MIRROR
from benchmarks.day.phone import Phone
from tests.standins.slack import Message
from tests.standins.slack.text import shown

_APPROVE = "Approve and merge"


class Person:
    def __init__(self, phone: Phone, *, in_batches: bool) -> None:
        self._phone = phone
        self._in_batches = in_batches
        self._pressed: set[tuple[str, str]] = set()
        self.allowed: dict[str, float] = {}
        self.approved: list[str] = []

    async def look(self) -> bool:
        """Do the first job that has anything waiting. Returns whether there was one."""
        before = len(self._phone.clicks)
        for job in (self._permissions, self._trouble, self._merges):
            await job()
            if len(self._phone.clicks) > before:
                return True
        return False

    def _cards(self, button: str) -> list[Message]:
        new = (card for card in self._phone.messages() if (card.ts, card.text) not in self._pressed)
        return [card for card in new if not card.only_for and _label(card, button)]

    async def _press(self, card: Message, button: str) -> None:
        self._pressed.add((card.ts, card.text))
        # An earlier click may have closed it.
        if label := _label(card, button):
            await self._phone.press(card, label)

    async def _permissions(self) -> None:
        for card in self._cards("Deny"):
            if MIRROR in card:
                self.allowed.setdefault(MIRROR, time.monotonic())
            await self._press(card, "Always allow" if MIRROR in card else "Deny")

    async def _trouble(self) -> None:
        for card in self._cards("Retry"):
            await self._press(card, "Kill")
        for button in ("Make this one wait", "Spawn a fixer"):
            for card in self._cards(button):
                await self._press(card, button)

    async def _merges(self) -> None:
        cards = self._cards(_APPROVE)
        if self._in_batches and len(cards) > 2:
            listing = await self._phone.listing("merges", "merge requests ready")
            self.approved += [shown([block]) for block in listing.blocks]
            await self._press(listing, _APPROVE)
            return
        for card in cards:
            self.approved.append(card.text)
            await self._press(card, _APPROVE)


def _label(card: Message, start: str) -> str | None:
    """A shared card's labels go on, as in "Deny all 3"."""
    return next((label for label in card.buttons if label.startswith(start)), None)
