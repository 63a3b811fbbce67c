"""What a typed line is for (a button, the terminal itself, a command or the thread), and what Tab offers."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from pinard_bot.model.vocabulary import VERBS
from pinard_core.model.cards import Card, Part

Kind = Literal["press", "command", "reply", "in", "out", "say", "file", "keys", "quit"]

# The terminal's own words, with their meanings.
_OWN: dict[Kind, str] = {
    "in": "Speak in a session's thread.",
    "out": "Leave the thread.",
    "say": "Send text that looks like a number or a command.",
    "file": "Send a file, with a message.",
    "keys": "Show what this terminal adds.",
    "quit": "Leave. The agents work on.",
}
_THREAD_WORDS = ("btw", "stop", "aside")
_NUMBER = re.compile(r"\[?([0-9]{1,9})\]?")
_ADDRESSED = re.compile(r"\s*[/@]pinard(?:\s+|$)", re.IGNORECASE)
# A path such as /etc/hosts has a second slash, and is text.
_FIRST_WORD = re.compile(r"\s*(/?)([A-Za-z]+)(?:\s+|$)")

SLASH_WORDS = {name: verb.meaning for name, verb in VERBS.items()} | _OWN
# It follows the help, and the two must fit one screen.
HINT = Card(parts=(Part(text="In this terminal: a number presses a button, /quit leaves, /keys says more."),))
KEYS = Card(
    title="In this terminal",
    parts=(
        Part(
            style="markdown",
            text="- A number, alone, presses that button.\n"
            "- `/in SESSION` enters a thread, and `/out` leaves it. `spawn` enters the new one.\n"
            "- In a thread, start a command with `/`, as in `/spawn`. `/kill` alone ends that session.\n"
            "- `/say TEXT` sends what looks like a number or a command.\n"
            "- `/file PATH TEXT` sends a file.\n"
            "- Tab completes. Alt+Enter adds a line. `/quit` or Ctrl-D leaves.",
        ),
    ),
)
_IN_A_THREAD = {"btw": "Ask a side question.", "stop": "Interrupt the turn.", "aside": "For people only."}


class Line(NamedTuple):
    kind: Kind
    text: str = ""


def read_line(typed: str, *, in_thread: bool) -> Line:
    if number := _NUMBER.fullmatch(typed.strip()):
        return Line("press", number[1])
    if addressed := _ADDRESSED.match(typed):
        return Line("command", typed[addressed.end() :])
    if not (first := _FIRST_WORD.match(typed)):
        return Line("reply" if in_thread else "command", typed)
    slash, word, rest = first[1], first[2].lower(), typed[first.end() :]
    own = "quit" if word == "exit" else word
    if own in _OWN and (slash or not in_thread or (own == "quit" and not rest)):
        return Line(own, rest)
    unslashed = typed[first.start(2) :]
    if not in_thread:
        return Line("command", unslashed)
    if not slash:
        return Line("reply", typed)
    about_this_session = not rest and word in VERBS and VERBS[word].required == ["SESSION"]
    return (
        Line("reply", unslashed)
        if about_this_session or word in _THREAD_WORDS
        else Line("command", unslashed)
    )


def completions(
    typed: str, projects: Sequence[str], sessions: Mapping[str, str], *, in_thread: bool
) -> list[tuple[str, str]]:
    """Words, with their meanings, that could replace the last word typed."""
    *before, begun = typed.lower().lstrip().split(" ")
    addressed = before[:1] in (["/pinard"], ["@pinard"])
    before = before[addressed:]
    if not before:
        slash = "/" if begun.startswith("/") else ""
        words = _IN_A_THREAD if in_thread and not (slash or addressed) else SLASH_WORDS
        return [
            (slash + word, meaning) for word, meaning in words.items() if (slash + word).startswith(begun)
        ]
    if len(before) > 1 or (in_thread and not addressed and (before == ["/btw"] or before[0][:1] != "/")):
        return []
    verb = before[0].removeprefix("/")
    if verb == "spawn":
        return [(name, "") for name in projects if name.lower().startswith(begun)]
    if verb == "in" or (verb in VERBS and VERBS[verb].arguments.startswith("SESSION")):
        return [(name, title) for name, title in sessions.items() if begun in name.lower()]
    return []
