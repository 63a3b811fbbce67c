"""Calling sessions by their titles, in text that people read.

The daemon words everything with ids, which the command line and conductors need. They become titles on the
way to chat: at once for a notice or an answer, and from a record's `names` when it is drawn.
"""

import re
from collections.abc import Callable, Mapping

from pinard_core.model.cards import Card
from pinard_core.model.sessions import Session
from pinard_core.model.text import clip
from pinard_core.verbs import VERBS

Find = Callable[[str], Session | None]
# What to say in place of each id.
Names = Mapping[str, str]

_TITLE_CHARACTERS = 50
# An id stays where it is to be typed, and where it is part of a branch, a ref or a path.
_ID = re.compile(
    r"`[^`\n]*`|(?P<before>(?:: |pinard |[Tt]ype )(?P<verb>[a-z-]+) )?"
    r"(?<![\w/-])(?P<id>[\w-]{1,36}--(?:[\w-]{1,36}-[0-9a-f]{6}|maitre))(?![\w/-]|\.\w)"
)


def called(session: Session) -> str:
    """Its name in text that anyone may come to read, so a private session keeps its id."""
    return session.id if session.private else f"“{clip(session.title, _TITLE_CHARACTERS)}”"


def ids_in(text: str) -> set[str]:
    return {match["id"] for match in _ID.finditer(text) if match["id"]} if "--" in text else set()


def names_in(text: str, find: Find, *, in_answer: bool = False) -> dict[str, str]:
    """Name the sessions in the text. An answer about one private session needs neither title nor id."""
    ids = ids_in(text)
    # A listing has the title beside the id already.
    found = [each for each in map(find, ids) if each and f"{each.id}: {each.title[:20]}" not in text]
    if in_answer and len(ids) == len(found) == 1 and found[0].private:
        return {found[0].id: "the session"}
    return {session.id: called(session) for session in found if not session.private}


def titled(text: str, names: Names) -> str:
    def named(match: re.Match[str]) -> str:
        if match["id"] not in names or match["verb"] in VERBS:
            return match[0]
        name, opens = names[match["id"]], not match.start() or text.endswith(". ", 0, match.start())
        return (match["before"] or "") + (name[0].upper() + name[1:] if opens else name)

    return _ID.sub(named, text) if names else text


def own_words(card: Card) -> str:
    """All of a card that is Pinard's own: not code, nor an agent's Markdown."""
    return "\n".join((card.title, *(part.text for part in card.parts if part.style == "text"), card.footer))


def titled_card(card: Card, names: Names) -> Card:
    if not names:
        return card
    parts = tuple(p.but(text=titled(p.text, names)) if p.style == "text" else p for p in card.parts)
    return card.but(title=titled(card.title, names), parts=parts, footer=titled(card.footer, names))
