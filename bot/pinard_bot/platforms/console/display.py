"""What the relay posts and edits, on a screen where nothing printed can be changed."""

from collections.abc import Callable

from rich.rule import Rule

from pinard_bot.model.fitting import whole_text
from pinard_bot.model.platform import Post, ReceiptStatus
from pinard_bot.platforms.console.drawing import COLOURS, Numbered, barred, boxed, plain
from pinard_bot.platforms.console.screen import Screen
from pinard_core.model.cards import Button, Card, Part
from pinard_core.model.errors import UsageError
from pinard_core.model.text import headline

# With these, the 1 that people type for "yes" out of habit would kill the session. They have words instead.
_UNNUMBERED = ("interrupt:", "kill:", "diff:")
_MARKS: dict[ReceiptStatus, str] = {"queued": "·", "delivered": "→", "done": "✓", "failed": "✗"}


class Buttons:
    """Buttons, as numbers. A number is given once, so an old one can never press another button."""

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


class Display:
    def __init__(self, screen: Screen) -> None:
        self.buttons = Buttons()
        # Each session's root card, as it now stands.
        self.roots: dict[str, Card] = {}
        # Each is called with a post once it is printed, and again after each edit.
        self.watchers: list[Callable[[Post, Numbered], None]] = []
        self._screen = screen
        self._asks: dict[str, Card] = {}
        self._plans: dict[str, Card] = {}
        self._last_session = ""
        self._last_remark = ("", "")

    def show(self, post: Post) -> None:
        if post.kind == "progress":
            self._progress(post)
            return
        if post.kind == "root":
            buttons = self._root(post)
        elif post.kind == "ask":
            buttons = self._ask(post)
        elif post.kind == "plan":
            buttons = self._plan(post)
        else:
            self._turn_to(post.session)
            self._screen.show(barred(post.card, buttons := self.buttons.offer(post.card)))
        if post.mentions:
            self.remark(" ".join(f"@{name}" for name in post.mentions), "bold yellow")
        for watcher in self.watchers:
            watcher(post, buttons)

    def answer(self, card: Card) -> None:
        """What was said to this person alone."""
        buttons = self.buttons.offer(card)
        if card.title or buttons:
            self._screen.show(boxed(card, buttons))
        elif not self._repeats("answer", text := whole_text(card)):
            self.remark(text, "red" if card.tone == "bad" else "dim")

    def remark(self, text: str, style: str = "dim") -> None:
        self._screen.show(plain(text, style), gap=False)

    def receipt(self, key: str, text: str, status: ReceiptStatus, *, lasting: bool) -> None:
        line = f"{_MARKS[status]} {status}: {headline(text, 60)}"
        self._screen.live(key, line if status in ("queued", "delivered") else "")
        if lasting and status in ("done", "failed"):
            self.remark(f"  {line}", "red" if status == "failed" else "dim")

    def _repeats(self, source: str, text: str) -> bool:
        """Whether this was just said: a decision comes as the click's answer and on the closed card."""
        earlier_source, earlier_text = self._last_remark
        repeated = text == earlier_text and source != earlier_source
        self._last_remark = ("", "") if repeated else (source, text)
        return repeated

    def _turn_to(self, session: str) -> None:
        """All threads share one scroll, so each change of session is headed by its name."""
        if session and session != self._last_session:
            self._screen.show(Rule(plain(session, "bold"), style="dim", align="left"))
        self._last_session = session

    def _root(self, post: Post) -> Numbered:
        kept = tuple(button for button in post.card.buttons if not button.action.startswith(_UNNUMBERED))
        card, before = post.card.but(buttons=kept), self.roots.get(post.session)
        self.roots[post.session] = card
        if before:
            self.buttons.withdraw(before, "The session has moved on.")
        buttons = self.buttons.offer(card)
        if not before:
            self._last_session = post.session
            self._screen.show(boxed(card.but(footer=f"{post.session} · {card.footer}"), buttons))
        elif card.buttons and (card.buttons, card.parts) != (before.buttons, before.parts):
            self._turn_to(post.session)
            self._screen.show(barred(card.but(title="", parts=card.parts[:1], footer=""), buttons))
        # Any other change shows in the prompt, or has a notice of its own.
        self._screen.refresh()
        return buttons

    def _ask(self, post: Post) -> Numbered:
        card, before = post.card, self._asks.pop(post.key, None)
        if before:
            self.buttons.withdraw(before, card.footer)
        if buttons := self.buttons.offer(card):
            self._asks[post.key] = card
        if not before:
            self._turn_to(post.session)
            self._screen.show(boxed(card, buttons))
        elif buttons:
            if news := tuple(part for part in card.parts if part not in before.parts):
                self._turn_to(post.session)
                self._screen.show(barred(card.but(parts=news, footer=""), buttons))
        elif not self._repeats("ask", card.footer):
            self._turn_to(post.session)
            self.remark(f"{card.footer} ({card.title})", COLOURS[card.tone])
        return buttons

    def _plan(self, post: Post) -> Numbered:
        """Print a plan: whole at first, and then only the tasks whose status has changed."""
        card, before = post.card, self._plans.get(post.key)
        self._plans[post.key] = card
        known = {part.label for part in before.parts} if before else set()
        buttons = self.buttons.offer(card)
        if parts := tuple(part for part in card.parts if part.label not in known):
            self._turn_to(post.session)
            self._screen.show((barred if before else boxed)(card.but(parts=parts), buttons))
        return buttons

    def _progress(self, post: Post) -> None:
        parts: tuple[Part, ...] = post.card.parts if post.card.tone == "busy" else ()
        lines = [line for part in parts for line in part.text.split("\n") if line.strip()]
        whose = f"{post.session}: " if len(self.roots) > 1 else ""
        self._screen.live(post.key, "\n".join(whose + line for line in lines[-3:]))
