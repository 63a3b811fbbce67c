"""Buttons, as numbers. A number is given once, so an old one can never press another button."""

from collections.abc import Sequence

from pinard_core.model.cards import Button, Card
from pinard_core.model.errors import UsageError

Numbered = Sequence[tuple[int, Button]]


class Buttons:
    def __init__(self) -> None:
        # By action, so that an ask has the same numbers wherever it is shown.
        self._numbers: dict[str, int] = {}
        self._buttons: dict[int, Button] = {}
        self._withdrawn: dict[int, str] = {}

    def offer(self, card: Card) -> Numbered:
        numbered = [(self._numbers.setdefault(b.action, len(self._numbers) + 1), b) for b in card.buttons]
        for number, button in numbered:
            self._buttons[number] = button
            self._withdrawn.pop(number, None)
        return numbered

    def withdraw(self, card: Card, reason: str) -> None:
        for button in card.buttons:
            self._withdrawn[self._numbers[button.action]] = reason

    def pressed(self, number: int) -> Button:
        if number not in self._buttons:
            raise UsageError(f"There is no button {number}. To send it to an agent, type: /say {number}")
        if number in self._withdrawn:
            label = self._buttons[number].label
            raise UsageError(f"Button {number} ({label}) is no longer offered. {self._withdrawn[number]}")
        return self._buttons[number]
