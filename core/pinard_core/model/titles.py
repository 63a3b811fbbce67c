"""Calling sessions by their titles, in text that people read.

The daemon words everything with ids, which the command line and conductors need. This is applied once, on the
way to people.
"""

import re
from collections.abc import Callable

from pinard_core.model.cards import Card, Part
from pinard_core.model.sessions import Session
from pinard_core.model.text import clip
from pinard_core.verbs import VERBS

Find = Callable[[str], Session | None]

_TITLE_CHARACTERS = 50
# An id stays where it is to be typed, and where it is part of a branch, a ref or a path.
_ID = re.compile(
    r"`[^`\n]*`|(?P<before>(?:: |pinard |[Tt]ype )(?P<verb>[a-z-]+) )?"
    r"(?<![\w/-])(?P<id>[\w-]{1,36}--(?:[\w-]{1,36}-[0-9a-f]{6}|maitre))(?![\w/-]|\.\w)"
)


def called(session: Session) -> str:
    """Its name in text that anyone may come to read, so a private session keeps its id."""
    return session.id if session.private else f"“{clip(session.title, _TITLE_CHARACTERS)}”"


def titled(text: str, find: Find, *, in_answer: bool = False) -> str:
    """The text with each session's id as its title. An answer about one private session needs neither."""
    if "--" not in text:
        return text
    alone = in_answer and len({match["id"] for match in _ID.finditer(text) if match["id"]}) == 1

    def name(match: re.Match[str]) -> str:
        if not match["id"] or match["verb"] in VERBS or not (session := find(match["id"])):
            return match[0]
        # A listing has the title beside it already.
        if text.startswith(f": {session.title[:20]}", match.end()):
            return match[0]
        opens = not match.start() or text.endswith(". ", 0, match.start())
        nameless = "The session" if opens else "the session"
        return (match["before"] or "") + (nameless if session.private and alone else called(session))

    return _ID.sub(name, text)


def titled_parts(parts: tuple[Part, ...], find: Find) -> tuple[Part, ...]:
    """Only plain text is Pinard's own. Code and an agent's Markdown stay as they are."""
    return tuple(part.but(text=titled(part.text, find)) if part.style == "text" else part for part in parts)


def titled_card(card: Card, find: Find) -> Card:
    title, footer = titled(card.title, find), titled(card.footer, find)
    return card.but(title=title, parts=titled_parts(card.parts, find), footer=footer)
