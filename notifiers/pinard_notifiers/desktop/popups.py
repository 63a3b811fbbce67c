"""What a popup says, and which buttons it may offer."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pinard_core.model.asks import Ask, Option, card_options, lettered, stem
from pinard_core.model.cards import Part
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Session
from pinard_core.model.text import clip, plural

# Desktops cut text without telling, so popups keep to what a small one shows.
TITLE_LENGTH = 80
DETAIL_LENGTH = 160
_NOTICE_LENGTH = 300
_LISTED = 3
# These consent to exactly the text that is shown.
_NEED_ALL_TEXT = ("allow", "always", "accept", "start")

SHOW_OLDEST = "oldest"
# A click on the popup itself. No ask has such an option: D-Bus keeps the name for this.
OPEN = "default"

Redact = Callable[[str], str]


@dataclass(frozen=True)
class Room:
    """What a desktop can draw."""

    buttons: int
    reply: bool = False
    # How many of one program's popups it keeps, if it drops the oldest to make room.
    popups: int | None = None


@dataclass(frozen=True)
class Choice:
    option: str
    label: str


@dataclass(frozen=True)
class Popup:
    """All of its text is plain."""

    title: str
    body: str
    buttons: tuple[Choice, ...] = ()
    # The choice that takes typed text.
    reply: Choice | None = None
    # Whether it stays until it is closed.
    stays: bool = True
    # It answers a click, so it must not wait behind those that stay.
    answers: bool = False


def ask_popup(ask: Ask, actor: Actor, room: Room, redact: Redact) -> Popup:
    title = _spelled(redact(ask.title))
    # A popup has no room to tell covered asks apart, so it decides them only if they are all the same.
    for_all = bool(ask.covering) and not any(entry.line for entry in ask.covering)
    options = card_options(ask) if for_all else ask.options
    detail = "\n".join(_line(part, redact) for part in ask.parts)
    # With no detail, the title is all that tells what would be allowed.
    cut = len(detail) > DETAIL_LENGTH or (not detail and len(title) > TITLE_LENGTH)
    allowed = {name: option for name, option in options.items() if actor.may(option.role)}
    withheld = [*_NEED_ALL_TEXT] if cut else []
    # A button says what its choice is, so only the question itself must fit.
    if ask.choices and len(_line(ask.parts[0], redact)) >= DETAIL_LENGTH:
        withheld += lettered(ask.choices)
    offered = {name: option for name, option in allowed.items() if stem(name) not in withheld}
    labels = {name: _spelled(redact(option.label)) for name, option in offered.items()}
    plain = [Choice(name, labels[name]) for name, option in offered.items() if not option.question]
    typed = [Choice(name, labels[name]) for name, option in offered.items() if option.question]
    buttons, reply = tuple(plain[: room.buttons]), typed[0] if typed and room.reply else None
    drawn = {choice.option for choice in (*buttons, reply) if choice}
    hint = "Cut short. Read it all in chat, or with: pinard asks" if cut else _rest(ask, allowed, drawn)
    others = f" and {len(ask.covering)} more" if for_all else ""
    lines = (
        clip(detail, DETAIL_LENGTH),
        f"{ask.session or ask.vigne}{others} · ask {ask.id}".lstrip(" ·"),
        hint,
    )
    return Popup(clip(title, TITLE_LENGTH), "\n".join(filter(None, lines)), buttons, reply)


def summary_popup(asks: Sequence[Ask], room: Room, redact: Redact) -> Popup:
    lines = [clip(_spelled(redact(ask.title)), TITLE_LENGTH) for ask in asks[:_LISTED]]
    more = f"And {len(asks) - len(lines)} more. " if asks[_LISTED:] else ""
    lines.append(f"{more}See them all with: pinard asks")
    buttons = (Choice(SHOW_OLDEST, "Show the oldest"),)[: room.buttons]
    return Popup(f"{plural(len(asks), 'request')} are waiting", "\n".join(lines), buttons)


def notice(title: str, text: str) -> Popup:
    body = "\n".join(map(_spelled, text.splitlines()))
    return Popup(clip(_spelled(title), TITLE_LENGTH), clip(body, _NOTICE_LENGTH), stays=False)


def thread_address(session: Session) -> str:
    """The web address of a session's thread, on the platform that it came from if it has one there."""
    addresses = (session.threads.get(session.origin.surface, ""), *session.threads.values())
    return next((each for each in addresses if each.startswith(("https://", "http://"))), "")


def _rest(ask: Ask, allowed: dict[str, Option], drawn: set[str]) -> str:
    rest = [
        f"{name} TEXT" if option.question else name for name, option in allowed.items() if name not in drawn
    ]
    return f"pinard decide {ask.id} {' | '.join(rest)}" if rest else ""


def _line(part: Part, redact: Redact) -> str:
    text = redact(part.text).strip("\n")
    # GNOME draws a line break as a space, which would make two commands look like one.
    text = text.replace("\n", " ⏎ ") if part.style in ("code", "diff") else " ".join(text.split())
    return _spelled(f"{part.label}: {text}" if part.label else text)


def _spelled(text: str) -> str:
    """Write out the characters that hide or reorder text. D-Bus refuses some of them, too."""
    return "".join(
        ascii(char)[1:-1] if unicodedata.category(char) in ("Cc", "Cf", "Cs", "Zl", "Zp") else char
        for char in text
    )
