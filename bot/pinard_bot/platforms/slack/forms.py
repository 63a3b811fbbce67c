"""The two modals. Each carries where it came from, so it can be submitted after a restart."""

from collections.abc import Sequence

from pinard_bot.platforms.slack.api import Json
from pinard_bot.platforms.slack.blocks import plain
from pinard_core.model.record import Record
from pinard_core.model.sessions import Origin

SPAWN, QUESTION = "spawn", "question"
_MOST_OPTIONS = 100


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
