"""What to tell the player after each card, and what the demo types when it plays alone."""

from typing import NamedTuple

from pinard_bot.app.demo import sample
from pinard_bot.model.grammar import PASS_ON
from pinard_bot.model.platform import Post
from pinard_bot.platforms.console.drawing import Numbered
from pinard_core.model.sessions import Session, State

_SPAWN = f"spawn {sample.PROJECT} {sample.TASK}"
_BTW = "btw what is wrong with the code?"


class Step(NamedTuple):
    hint: str
    line: str = ""


OPENING = Step("Give an agent the task.", _SPAWN)


class Guide:
    def __init__(self) -> None:
        self._seen: set[str] = set()
        # The open permission's Allow button, and its card.
        self._allow, self._permission = "", ""

    def after(self, post: Post, buttons: Numbered, session: Session | None) -> Step | None:
        if post.kind == "ask":
            return self._after_ask(post, {b.action.rpartition(":")[2]: str(number) for number, b in buttons})
        actions = {button.action.partition(":")[0]: str(number) for number, button in buttons}
        if PASS_ON in actions and self._first("btw") and self._allow:
            return Step(
                "That answer came from a fork, on the side. Now allow the command, or deny it.", self._allow
            )
        if post.kind == "root" and "restore" in actions:
            return Step("The session has stopped. Bring it back, or spawn another.", actions["restore"])
        if post.kind == "notice" and post.card.tone == "bad" and session and session.merge_request:
            return Step("A red pipeline goes back to the agent by itself.") if self._first("red") else None
        if (
            post.kind == "notice"
            and session
            and not session.merge_request
            and "Interrupted" in str(post.card)
        ):
            return Step("A reply sets the agent going again.", "carry on")
        return None

    def _after_ask(self, post: Post, options: dict[str, str]) -> Step | None:
        if not options and post.key == self._permission:
            self._allow = ""
        if not (options and self._first(post.key)):
            return None
        if "approve" in options:
            return Step("Green. The button merges exactly the commit on the card.", options["approve"])
        if "run" in options:
            return Step("With no sandbox here, the agent's code runs only once you agree.", options["run"])
        if "allow" not in options:
            return None
        self._allow, self._permission = options["allow"], post.key
        if "btw" not in self._seen and self._first("btw hint"):
            return Step("The agent waits for permission. Before you decide, ask it a side question.", _BTW)
        return Step("A number presses a button.", self._allow)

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
