"""How a component is doing, and what a check of the set-up found."""

from typing import Literal

from pinard_core.model.record import Record


class Health(Record):
    component: str
    # What is wrong now, by a key of the component's choosing. Each names the cause and the fix.
    problems: dict[str, str] = {}


class Finding(Record):
    # What was checked, in a word or two: "Slack scopes".
    subject: str
    verdict: Literal["ok", "warning", "failed"]
    text: str
    # What to do, unless the verdict is ok.
    fix: str = ""


def ok(subject: str, text: str) -> Finding:
    return Finding(subject=subject, verdict="ok", text=text)


def warning(subject: str, text: str, fix: str) -> Finding:
    return Finding(subject=subject, verdict="warning", text=text, fix=fix)


def failed(subject: str, text: str, fix: str) -> Finding:
    return Finding(subject=subject, verdict="failed", text=text, fix=fix)


def explained(message: object, otherwise: str) -> tuple[str, str]:
    """A cause and a fix, from one of Pinard's errors, which gives the cause in its first sentence."""
    cause, stop, fix = str(message).partition(". ")
    # What spans lines is a list, or another program's output.
    return (f"{cause}.", fix) if stop and "\n" not in cause + fix else (str(message), otherwise)
