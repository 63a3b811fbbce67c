"""What people see, in a form that every surface can draw."""

from typing import Literal

from pydantic import Field

from pinard_core.model.record import Record

Priority = Literal["urgent", "action", "warning", "info"]


Tone = Literal["neutral", "busy", "good", "attention", "bad"]


class Attachment(Record):
    """A file that waits on the bus."""

    id: str = Field(pattern="^[0-9a-f]{32}$")
    name: str
    media_type: str = ""
    size: int
    # The session whose agent shared it. A worker can store files only under its own.
    session: str = ""


class Image(Record):
    file: Attachment
    caption: str = ""


class Part(Record):
    """One piece of a card. Only `markdown` is ever interpreted, and even that can mention nobody."""

    style: Literal["text", "markdown", "code", "diff"] = "text"
    label: str = ""
    text: str
    # Shown by the surfaces that can. The text names them for the others.
    images: tuple[Image, ...] = ()


class Button(Record):
    label: str
    # All that a click carries, so that a button works after any restart: "verb:target" or
    # "verb:target:option".
    action: str
    tone: Tone = "neutral"
    # If set, the surface asks this and sends the answer with the click.
    question: str = ""


class Card(Record):
    title: str = ""
    tone: Tone = "neutral"
    parts: tuple[Part, ...] = ()
    buttons: tuple[Button, ...] = ()
    footer: str = ""
