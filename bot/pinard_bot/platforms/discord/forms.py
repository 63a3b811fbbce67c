"""The two modals. A modal's id says what it is for, so it can be submitted after a restart."""

from collections.abc import Sequence

from pinard_bot.platforms.discord.api import Json
from pinard_bot.platforms.discord.embeds import LABEL_CHARACTERS
from pinard_core.model.text import clip

SPAWN = "spawn"
_MOST_OPTIONS = 25
_SELECT, _TEXT_INPUT, _LABEL = 3, 4, 18
_LONG_TEXT = {"type": _TEXT_INPUT, "style": 2}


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
