"""Making cards fit a platform's size limit, with nothing dropped in silence."""

import re
from collections.abc import Callable

from pinard_core.model.cards import Card, Part
from pinard_core.model.text import clip

_FENCE = re.compile(r" {0,8}(`{3,12}|~{3,12})([^`]{0,30})")
# The most that closing a fence and opening it again add to a piece.
_FENCE_ROOM = 70
_LONGEST_CAPTION = 200


def size(card: Card) -> int:
    return len(card.title) + len(card.footer) + sum(len(part.label) + len(part.text) for part in card.parts)


def reworded(card: Card, change: Callable[[str], str]) -> Card:
    parts = tuple(part.but(label=change(part.label), text=change(part.text)) for part in card.parts)
    return card.but(title=change(card.title), parts=parts, footer=change(card.footer))


def whole_text(card: Card) -> str:
    texts = [card.title, *(text for part in card.parts for text in (part.label, part.text))]
    return "\n\n".join(filter(None, texts))


def split_text(text: str, length: int) -> list[str]:
    """Pieces that add up to the text, cut after a paragraph, else a line, else a word."""
    pieces, start = [], 0
    while len(text) - start > length:
        cuts = (text.rfind(gap, start + length // 2, start + length) for gap in ("\n\n", "\n", " "))
        end = next((cut + 1 for cut in cuts if cut >= 0), start + length)
        pieces.append(text[start:end])
        start = end
    return [*pieces, text[start:]]


def split_markdown(text: str, length: int) -> list[str]:
    """As `split_text`, but a code block that is cut is closed, and opened again in the next piece."""
    if len(text) <= length:
        return [text]
    pieces = []
    fence: re.Match[str] | None = None
    for piece in split_text(text, length - _FENCE_ROOM):
        opening = f"{fence[0]}\n" if fence else ""
        for line in piece.split("\n"):
            if not (found := _FENCE.fullmatch(line)):
                continue
            if not fence:
                fence = found
            elif found[1].startswith(fence[1]) and not found[2].strip():
                fence = None
        closing = ("" if piece.endswith("\n") else "\n") + fence[1] if fence else ""
        pieces.append(opening + piece + closing)
    return pieces


def split_card(card: Card, limit: int) -> list[Card]:
    """The card as several. The first has the title; the last has the buttons and the footer."""
    if size(card) <= limit:
        return [card]
    card = _with_short_captions(card)
    room = limit - len(card.title) - len(card.footer)
    groups: list[list[Part]] = [[]]
    for part in card.parts:
        split = split_markdown if part.style == "markdown" else split_text
        for number, text in enumerate(split(part.text, room - len(part.label))):
            piece = part.but(text=text, label="" if number else part.label)
            if size(Card(parts=(*groups[-1], piece))) > room:
                groups.append([])
            groups[-1].append(piece)
    cards = [Card(tone=card.tone, parts=tuple(group)) for group in groups]
    cards[0] = cards[0].but(title=card.title)
    cards[-1] = cards[-1].but(buttons=card.buttons, footer=card.footer)
    return cards


def shorten(card: Card, limit: int, notice: str) -> Card:
    """One card that fits. If anything is cut, the longest parts are, and the notice says so."""
    if size(card) <= limit:
        return card
    card = _with_short_captions(card)
    room = limit - len(notice) - size(card) + sum(len(part.text) for part in card.parts)
    parts = list(card.parts)
    for done, index in enumerate(sorted(range(len(parts)), key=lambda index: len(parts[index].text))):
        text = clip(parts[index].text, max(room // (len(parts) - done), 1))
        parts[index], room = parts[index].but(text=text), room - len(text)
    return card.but(parts=(*parts, Part(text=notice)))


def _with_short_captions(card: Card) -> Card:
    parts = tuple(part.but(label=clip(part.label, _LONGEST_CAPTION)) for part in card.parts)
    title, footer = clip(card.title, _LONGEST_CAPTION), clip(card.footer, _LONGEST_CAPTION)
    return card.but(title=title, parts=parts, footer=footer)
