"""A watch: which messages in a channel are alerts for a project."""

import re
import unicodedata

from pinard_core.model.record import Record
from pinard_core.model.sessions import Origin

PER_HOUR = 10
MOST_PER_HOUR = 60
_MOST_CHARACTERS = 500
_QUOTES = "\"'`“”‘’"


class Watch(Record):
    # A channel.
    place: Origin
    vigne: str
    # Any one of them is enough, if the message has all of its words. With none, every message matches.
    match: tuple[str, ...] = ()
    # The name or id of the only bot that counts.
    bot: str = ""
    start: bool = False
    per_hour: int = PER_HOUR

    def matches(self, text: str, author: str, author_id: str) -> bool:
        if self.bot and _folded(self.bot) not in (_folded(author), _folded(author_id)):
            return False
        text = _folded(text)
        return not self.match or any(all(w in text for w in _folded(each).split()) for each in self.match)


def alternatives(typed: str) -> tuple[str, ...]:
    """What a watch looks for, from text such as `error checkout, timeout`. Raises ValueError."""
    if len(typed) > _MOST_CHARACTERS:
        raise ValueError(f"Give at most {_MOST_CHARACTERS} characters to match")
    if re.search(r"[*\\^]", typed):
        raise ValueError("Give plain words, with no *, ^ or \\. A word also matches inside a longer one")
    pieces = re.split(r"(?i)[,|\n]|\sor\s", typed)
    words = ([word.strip(_QUOTES) for word in piece.split() if word.lower() != "and"] for piece in pieces)
    found = tuple(filter(None, (" ".join(filter(None, each)) for each in words)))
    if typed.strip() and not found:
        raise ValueError("Give a word to match, or leave this out to match every message")
    return found


def bot_name(typed: str) -> str:
    return " ".join(typed.split()).strip(_QUOTES).removeprefix("@")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
