"""Cards and the two modals as Block Kit. All but Markdown is rich text, in which Slack interprets nothing.

A modal carries where it came from, so it can be submitted after a restart.
"""

import re
from collections.abc import Sequence
from itertools import groupby
from xml.sax.saxutils import escape

from pinard_bot.model.fitting import whole_text
from pinard_bot.model.platform import ReadyImage
from pinard_bot.platforms.slack.api import Json
from pinard_bot.platforms.slack.markup import harmless_markdown
from pinard_core.model.cards import Button, Card, Part, Tone
from pinard_core.model.record import Record
from pinard_core.model.sessions import Origin
from pinard_core.model.text import clip

# Slack takes about 13,000 characters of blocks. The rest is room for escapes, in the body and the footer.
CARD_CHARACTERS = 8000
_MOST_CHARACTERS = 10_000
_MOST_BLOCKS = 50
_BUTTONS_IN_A_ROW = 25
# Escaping can make a text five times as long, and Slack allows 3,000.
_SHORT_TEXT = 600
_MOST_LINKS = 10
_LINK = re.compile(r"(https?://[^\s<>\"'`]{0,300}[\w/=#])(?=[.,;:!?)\]>\"'`]*(?:\s|$))")
_MARKS: dict[Tone, str] = {"neutral": "", "busy": "🔵 ", "good": "🟢 ", "attention": "🟠 ", "bad": "🔴 "}
_STYLES: dict[Tone, Json] = {"good": {"style": "primary"}, "bad": {"style": "danger"}}

SPAWN, QUESTION = "spawn", "question"
_MOST_OPTIONS = 100


def message(
    card: Card, mentions: tuple[str, ...] = (), images: Sequence[ReadyImage] = (), *, markdown: bool = True
) -> Json:
    """A message's `text` and `blocks`. Without `markdown`, that is shown as it was written."""
    card = _with_short_footer(card)
    called = " ".join(f"<@{escape(user)}>" for user in mentions)
    blocks = [*_calling(called), *_card(card, markdown, images)]
    size = sum(len(block.get("text", "")) for block in blocks) + len(whole_text(_without_markdown(card)))
    if markdown and (len(blocks) > _MOST_BLOCKS or size > _MOST_CHARACTERS):
        return message(card, mentions, images, markdown=False)
    summary = whole_text(card).strip() or card.footer.strip() or "Pinard"
    text = escape(clip(summary, _SHORT_TEXT))
    return {"text": f"{called} {text}" if called else text, "blocks": blocks}


def home(cards: Sequence[Card]) -> Json:
    """A Home tab. It takes 100 blocks, and no Markdown."""
    drawn = ((*_card(_with_short_footer(card), markdown=False), {"type": "divider"}) for card in cards)
    return {"type": "home", "blocks": [block for blocks in drawn for block in blocks][:-1]}


def plain(text: str, length: int) -> Json:
    """A caption of at most that length, once escaped."""
    shortened = (escape(clip(text, size)) for size in range(length, 0, -1))
    return {"type": "plain_text", "text": next(t for t in shortened if len(t) <= length), "emoji": False}


def question_of(action_id: str) -> str:
    return action_id.partition(":")[2]


def _with_short_footer(card: Card) -> Card:
    if len(card.footer) <= _SHORT_TEXT:
        return card
    return card.but(parts=(*card.parts, Part(text=card.footer)), footer="")


def _card(card: Card, markdown: bool, images: Sequence[ReadyImage] = ()) -> list[Json]:
    return [*_body(card, markdown), *map(_image, images), *_actions(card.buttons), *_footer(card.footer)]


def _image(image: ReadyImage) -> Json:
    return {"type": "image", "slack_file": {"id": image.upload}, "alt_text": image.description}


def _without_markdown(card: Card) -> Card:
    return card.but(parts=tuple(p.but(text="") if p.style == "markdown" else p for p in card.parts))


def _calling(mentions: str) -> list[Json]:
    """A block of their own, for it is the only one in which Slack reads mentions."""
    return [{"type": "section", "text": {"type": "mrkdwn", "text": mentions}}] if mentions else []


def _body(card: Card, markdown: bool) -> list[Json]:
    elements = [_heading(_MARKS[card.tone] + card.title)] if card.title.strip() else []
    for part in card.parts:
        if part.label.strip():
            elements.append(_heading(part.label))
        if part.text.strip():
            elements.append(_element(part, markdown))
    blocks: list[Json] = []
    for is_markdown, run in groupby(elements, lambda element: element["type"] == "markdown"):
        together = list(run)
        blocks += together if is_markdown else [{"type": "rich_text", "elements": together}]
    return blocks


def _heading(text: str) -> Json:
    return {"type": "rich_text_section", "elements": [_text(text) | {"style": {"bold": True}}]}


def _element(part: Part, markdown: bool) -> Json:
    if part.style in ("code", "diff"):
        # Colour tells added from removed lines, where a phone has wrapped them past their signs.
        language = {"language": "diff"} if part.style == "diff" else {}
        return {"type": "rich_text_preformatted", "elements": [_text(part.text)], **language}
    if part.style == "markdown" and markdown:
        return {"type": "markdown", "text": harmless_markdown(part.text)}
    pieces = enumerate(_LINK.split(part.text, _MOST_LINKS))
    runs = [{"type": "link", "url": text} if index % 2 else _text(text) for index, text in pieces if text]
    return {"type": "rich_text_section", "elements": runs}


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _actions(buttons: tuple[Button, ...]) -> list[Json]:
    drawn = [_button(index, button) for index, button in enumerate(buttons)]
    starts = range(0, len(drawn), _BUTTONS_IN_A_ROW)
    return [{"type": "actions", "elements": drawn[start : start + _BUTTONS_IN_A_ROW]} for start in starts]


def _button(index: int, button: Button) -> Json:
    # The question travels with the button, so that it can be asked after any restart.
    action_id = clip(f"{index}:{button.question}", 255)
    drawn = {
        "type": "button",
        "text": plain(button.label, 75),
        "action_id": action_id,
        "value": button.action,
    }
    return drawn | _STYLES.get(button.tone, {})


def _footer(text: str) -> list[Json]:
    return [{"type": "context", "elements": [plain(text, 3000)]}] if text.strip() else []


class Opener(Record):
    """The command or click that opened a form."""

    origin: Origin
    response_url: str = ""
    action: str = ""


def spawn_form(opener: Opener, vignes: Sequence[str]) -> Json:
    fields = [_field("vigne", "Project", _choice(vignes)), _field("task", "Task", _long_text())]
    return _modal(SPAWN, "Start an agent", "Start", opener, fields)


def question_form(opener: Opener, label: str, question: str) -> Json:
    return _modal(QUESTION, label, "Send", opener, [_field("text", question, _long_text())])


def opener_of(view: Json) -> Opener:
    return Opener.model_validate_json(view["private_metadata"])


def filled(view: Json, name: str) -> str:
    field = view["state"]["values"][name][name]
    return (field.get("selected_option") or field).get("value") or ""


def _modal(callback: str, title: str, submit: str, opener: Opener, fields: list[Json]) -> Json:
    return {
        "type": "modal",
        "callback_id": callback,
        "private_metadata": opener.model_dump_json(),
        "title": plain(title, 24),
        "submit": plain(submit, 24),
        "blocks": fields,
    }


def _field(name: str, label: str, element: Json) -> Json:
    element = element | {"action_id": name}
    return {"type": "input", "block_id": name, "label": plain(label, 2000), "element": element}


def _long_text() -> Json:
    return {"type": "plain_text_input", "multiline": True}


def _choice(names: Sequence[str]) -> Json:
    if not 0 < len(names) <= _MOST_OPTIONS:
        return {"type": "plain_text_input"}
    options = [{"text": plain(name, 75), "value": name} for name in names]
    only = {"initial_option": options[0]} if len(options) == 1 else {}
    return {"type": "static_select", "options": options, **only}
