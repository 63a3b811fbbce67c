"""What people see, in a form that every surface can draw."""

from typing import Literal

from pinard_core.model.record import Record

Priority = Literal["urgent", "action", "warning", "info"]


Tone = Literal["neutral", "busy", "good", "attention", "bad"]


class Part(Record):
    """One piece of a card. Only `markdown` is ever interpreted, and even that can mention nobody."""

    style: Literal["text", "markdown", "code", "diff"] = "text"
    label: str = ""
    text: str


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
