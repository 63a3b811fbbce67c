"""What Tab offers."""

from collections.abc import Mapping, Sequence

from pinard_bot.model.vocabulary import VERBS
from pinard_bot.platforms.console.lines import SLASH_WORDS

_IN_A_THREAD = {"btw": "Ask a side question.", "stop": "Interrupt the turn.", "aside": "For people only."}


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
