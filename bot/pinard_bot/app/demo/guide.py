"""What to tell the player after each card, and what the demo types when it plays alone."""

from collections.abc import Sequence
from typing import NamedTuple

from pinard_bot.app.demo import sample
from pinard_bot.model.grammar import PASS_ON
from pinard_bot.model.platform import Post
from pinard_bot.platforms.console.drawing import Numbered
from pinard_core.model.sessions import Session, State

_BTW = "btw is the split fair now?"


class Step(NamedTuple):
    hint: str
    lines: Sequence[str] = ()


OPENING = Step("Your team has met a bug. Mention Pinard, and an agent gets the thread.", [sample.MENTION])


class Guide:
    def __init__(self) -> None:
        self._seen: set[str] = set()
        # What is left to do once the side question is answered.
        self._after_btw: Step | None = None

    def after(self, post: Post, buttons: Numbered, session: Session | None) -> Step | None:
        numbers = {button.label: str(number) for number, button in buttons}
        if post.kind == "ask":
            return self._after_ask(numbers) if numbers and self._first(post.key) else None
        if any(button.action.startswith(f"{PASS_ON}:") for _, button in buttons):
            step, self._after_btw = self._after_btw, None
            return step
        if post.kind == "root" and "Restore" in numbers:
            return Step("The session has stopped. Bring it back, or start another.", [numbers["Restore"]])
        if post.kind != "notice" or not session:
            return None
        if session.merge_request and post.card.tone == "bad" and self._first("red"):
            return Step("Failed tests go back to the agent by themselves.")
        if not session.merge_request and "Interrupted" in str(post.card):
            return Step("A reply sets the agent going again.", ["carry on"])
        return None

    def _after_ask(self, numbers: dict[str, str]) -> Step | None:
        if "Approve and merge" not in numbers:
            hint = "With no sandbox on this machine, an agent's code runs only once you agree."
            agree = numbers.get("Allow") or numbers.get("Run the checks")
            return Step(hint, [agree]) if agree else None
        merge = Step(
            "Read the change. The other button merges exactly that commit.",
            [numbers["View diff"], numbers["Approve and merge"]],
        )
        if not self._first("btw"):
            return merge
        self._after_btw = merge
        return Step("The tests pass. Before you merge, ask a side question.", [_BTW])

    def _first(self, what: str) -> bool:
        known = what in self._seen
        self._seen.add(what)
        return not known


def dead_end(session: Session) -> str:
    """Why a demo that plays alone will never see this session merged. Empty while it may."""
    request = session.merge_request
    if session.state is State.STUCK or (session.ended and session.reason != "merged"):
        return f"The session is {session.status}. {session.detail}"
    if request and request.tripped:
        return "The checks kept failing."
    if request and request.refusal:
        return request.refusal
    if session.state is State.IDLE and session.summary and not (session.busy or session.work.head):
        return "The agent stopped without committing a fix."
    return ""
