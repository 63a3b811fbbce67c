"""Cards as an embed and buttons, and the two modals. Nothing in an embed can notify anyone.

A modal's id says what it is for, so it can be submitted after a restart.
"""

from collections.abc import Sequence

from pinard_bot.platforms.discord.api import Json
from pinard_bot.platforms.discord.markup import escaped, fenced
from pinard_core.model.cards import Button, Card, Part, Tone
from pinard_core.model.text import clip

# Half as much again still fits a description: the worst that a code block does to a text.
CARD_CHARACTERS = 2600
LABEL_CHARACTERS = 45
_DESCRIPTION, _TITLE, _FOOTER, _CUSTOM_ID, _BUTTON_LABEL = 4096, 256, 1000, 100, 80
_BUTTONS_IN_A_ROW = 5
_ASKS = "|"
_COLOURS: dict[Tone, int] = {
    "neutral": 0x99AAB5,
    "busy": 0x3498DB,
    "good": 0x2ECC71,
    "attention": 0xE67E22,
    "bad": 0xE74C3C,
}
_STYLES: dict[Tone, int] = {"good": 3, "bad": 4}
_GREY = 2

SPAWN = "spawn"
# Followed by a user's id.
SHOW = "show-answer:"
_MOST_OPTIONS = 25
_SELECT, _TEXT_INPUT, _LABEL = 3, 4, 18
_LONG_TEXT = {"type": _TEXT_INPUT, "style": 2}


def message(card: Card, *, key: str = "", mentions: Sequence[str] = (), notify: bool = True) -> Json:
    # Anything else under `people` would make Discord refuse the whole message.
    users = [user for user in dict.fromkeys(mentions) if user.isdecimal()]
    return {
        "content": " ".join(f"<@{user}>" for user in users),
        "embeds": [_embed(card) | ({"url": key_url(key)} if key else {})],
        "components": _rows(card.buttons),
        "allowed_mentions": {"parse": [], "users": users if notify else []},
    }


def show_button(user: str, asked: str) -> Json:
    """A reply that tells someone of an answer, and gives none of it away."""
    return {
        "content": f"<@{user}> Here is an answer that only you can see.",
        "components": _rows([Button(label="Show", action=SHOW + user)]),
        "allowed_mentions": {"parse": [], "users": [user]},
        "message_reference": {"message_id": asked, "fail_if_not_exists": False},
    }


def key_url(key: str) -> str:
    """A post's key as its embed's address, which history keeps, unlike a nonce, and only a title shows."""
    return f"https://pinard.invalid/{key}"


def pressed(custom_id: str) -> tuple[str, str]:
    """A button's action, and its question."""
    action, _, question = custom_id.partition(_ASKS)
    return action, question


def _embed(card: Card) -> Json:
    if len(card.title) > _TITLE:
        card = card.but(parts=(Part(text=card.title), *card.parts), title="")
    if len(card.footer) > _FOOTER:
        card = card.but(parts=(*card.parts, Part(text=card.footer)), footer="")
    embed: Json = {}
    if card.title.strip():
        # Unlike a title, an author's name is not read as Markdown.
        embed["author"] = {"name": card.title}
    if description := _description(card.parts):
        embed["description"] = description
    if card.footer.strip():
        embed["footer"] = {"text": card.footer}
    return (embed or {"description": "Pinard"}) | {"color": _COLOURS[card.tone]}


def _description(parts: Sequence[Part]) -> str:
    text = "\n\n".join(filter(None, map(_part, parts)))
    if len(text) <= _DESCRIPTION:
        return text
    return fenced("\n".join(piece for part in parts for piece in (part.label, part.text) if piece))


def _part(part: Part) -> str:
    label = f"**{escaped(part.label.strip())}**" if part.label.strip() else ""
    if not part.text.strip():
        return label
    if part.style in ("code", "diff"):
        text = fenced(part.text, "diff" if part.style == "diff" else "")
    else:
        text = part.text if part.style == "markdown" else escaped(part.text)
    return f"{label}\n{text}" if label else text


def _rows(buttons: Sequence[Button]) -> list[Json]:
    drawn = [
        {
            "type": 2,
            "style": _STYLES.get(button.tone, _GREY),
            "label": clip(button.label, _BUTTON_LABEL),
            "custom_id": _custom_id(button),
        }
        for button in buttons
    ]
    starts = range(0, len(drawn), _BUTTONS_IN_A_ROW)
    return [{"type": 1, "components": drawn[start : start + _BUTTONS_IN_A_ROW]} for start in starts]


def _custom_id(button: Button) -> str:
    verb, _, rest = button.action.partition(":")
    # Only a session's name can be too long. Its end holds its random id, and any unique part names it.
    action = f"{verb}:{rest[len(verb) + 1 - _CUSTOM_ID :]}"
    return clip(f"{action}{_ASKS}{button.question}", _CUSTOM_ID) if button.question else action


def spawn_form(vignes: Sequence[str]) -> Json:
    fields = [_field("vigne", "Project", _choice(vignes)), _field("task", "Task", _LONG_TEXT)]
    return {"custom_id": SPAWN, "title": "Start an agent", "components": fields}


def question_form(action: str, question: str) -> Json:
    return {"custom_id": action, "title": "Pinard", "components": [_field("text", question, _LONG_TEXT)]}


def filled(submitted: Json) -> dict[str, str]:
    fields = (label["component"] for label in submitted["components"])
    return {field["custom_id"]: field.get("value") or "".join(field.get("values", ())) for field in fields}


def _field(name: str, label: str, component: Json) -> Json:
    component = component | {"custom_id": name, "required": True}
    return {"type": _LABEL, "label": clip(label, LABEL_CHARACTERS), "component": component}


def _choice(names: Sequence[str]) -> Json:
    if not 0 < len(names) <= _MOST_OPTIONS:
        return {"type": _TEXT_INPUT, "style": 1}
    options = [{"label": name, "value": name, "default": len(names) == 1} for name in names]
    return {"type": _SELECT, "options": options}
