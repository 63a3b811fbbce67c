"""Block Kit's rules, as tables. Each check raises `Malformed`, naming the place."""

from .records import Malformed
from .text import nodes, texts

MARKDOWN_TOTAL = 12_000
# Undocumented; observed in https://github.com/slackapi/bolt-js/issues/2509
BLOCKS_TOTAL = 13_200


class _Broken(Exception):
    pass


def _require(condition, path, why):
    if not condition:
        raise _Broken(f"{why} [json-pointer:{path}]")


def _string(most, least=1):
    def check(value, path):
        _require(isinstance(value, str), path, "must be a string")
        _require(
            least <= len(value) <= most, path, f"must have {least} to {most} characters, not {len(value)}"
        )

    return check


def _a(kind):
    return lambda value, path: _require(isinstance(value, kind), path, f"must be of type {kind.__name__}")


def _among(*allowed):
    return lambda value, path: _require(value in allowed, path, f"must be one of {allowed}")


def _list(item, most, least=1):
    def check(value, path):
        _a(list)(value, path)
        _require(least <= len(value) <= most, path, f"must have {least} to {most} items, not {len(value)}")
        for index, each in enumerate(value):
            item(each, f"{path}/{index}")

    return check


def _object(required, **optional):
    def check(value, path):
        _a(dict)(value, path)
        for key in required:
            _require(key in value, path, f"missing required field: {key}")
        fields = required | optional
        for key, each in value.items():
            _require(key in fields, path, f"invalid additional property: {key}")
            fields[key](each, f"{path}/{key}")

    return check


def _by_type(**kinds):
    def check(value, path):
        _a(dict)(value, path)
        _require(value.get("type") in kinds, path, f"unsupported type: {value.get('type')}")
        kinds[value["type"]]({key: each for key, each in value.items() if key != "type"}, path)

    return check


def _text_kinds(most):
    text = {"text": _string(most)}
    return {"plain_text": _object(text, emoji=_a(bool)), "mrkdwn": _object(text, verbatim=_a(bool))}


def _text(most):
    return _by_type(**_text_kinds(most))


def _plain(most):
    return _by_type(plain_text=_text_kinds(most)["plain_text"])


_ID = _string(255)
_CONFIRM = _object(
    {"title": _plain(100), "text": _text(300), "confirm": _plain(30), "deny": _plain(30)},
    style=_among("primary", "danger"),
)
_OPTION = _object({"text": _plain(75), "value": _string(150)}, description=_plain(75))
_IMAGE = {"image_url": _string(3000), "alt_text": _string(2000)}
_FIELD = {"action_id": _ID, "focus_on_load": _a(bool)}
_CHOICES = {
    "static_select": _object(
        {"options": _list(_OPTION, 100)}, initial_option=_OPTION, placeholder=_plain(150), **_FIELD
    ),
    "radio_buttons": _object({"options": _list(_OPTION, 10)}, initial_option=_OPTION, **_FIELD),
}
_BUTTON = _object(
    {"text": _plain(75)},
    action_id=_ID,
    value=_string(2000),
    url=_string(3000),
    style=_among("primary", "danger"),
    confirm=_CONFIRM,
    accessibility_label=_string(75),
)
_TEXT_INPUT = _object(
    {},
    initial_value=_string(3000, least=0),
    multiline=_a(bool),
    min_length=_among(*range(3001)),
    max_length=_among(*range(1, 3001)),
    placeholder=_plain(150),
    **_FIELD,
)
_BLOCKS = {
    "section": _object(
        {},
        block_id=_ID,
        text=_text(3000),
        fields=_list(_text(2000), 10),
        accessory=_by_type(button=_BUTTON, image=_object(_IMAGE), **_CHOICES),
        expand=_a(bool),
    ),
    "header": _object({"text": _plain(150)}, block_id=_ID),
    "divider": _object({}, block_id=_ID),
    "image": _object(
        {"alt_text": _string(2000)},
        image_url=_string(3000),
        slack_file=_object({"id": _ID}),
        block_id=_ID,
        title=_plain(2000),
    ),
    "context": _object(
        {"elements": _list(_by_type(image=_object(_IMAGE), **_text_kinds(3000)), 10)}, block_id=_ID
    ),
    "actions": _object({"elements": _list(_by_type(button=_BUTTON, **_CHOICES), 25)}, block_id=_ID),
    "input": _object(
        {"label": _plain(2000), "element": _by_type(plain_text_input=_TEXT_INPUT, **_CHOICES)},
        block_id=_ID,
        hint=_plain(2000),
        optional=_a(bool),
        dispatch_action=_a(bool),
    ),
}
_RUN_STYLE = _object({}, bold=_a(bool), italic=_a(bool), strike=_a(bool), code=_a(bool))
_RUN = _by_type(
    text=_object({"text": _string(BLOCKS_TOTAL)}, style=_RUN_STYLE),
    link=_object({"url": _string(3000)}, text=_string(3000), style=_RUN_STYLE),
    user=_object({"user_id": _ID}),
    emoji=_object({"name": _ID}),
)
_RUNS = _object({"elements": _list(_RUN, BLOCKS_TOTAL)}, border=_among(0, 1), language=_ID)
_RICH = _by_type(rich_text_section=_RUNS, rich_text_preformatted=_RUNS, rich_text_quote=_RUNS)
_BLOCKS["rich_text"] = _object({"elements": _list(_RICH, BLOCKS_TOTAL)}, block_id=_ID)

_MARKDOWN = _object({"text": _string(MARKDOWN_TOTAL)}, block_id=_ID)
_MESSAGE = _list(_by_type(markdown=_MARKDOWN, **_BLOCKS), 50, least=0)
_VIEW = _by_type(
    modal=_object(
        {"title": _plain(24), "blocks": _list(_by_type(**_BLOCKS), 100, least=0)},
        submit=_plain(24),
        close=_plain(24),
        private_metadata=_string(3000, least=0),
        callback_id=_ID,
        external_id=_ID,
        clear_on_close=_a(bool),
        notify_on_close=_a(bool),
    ),
    home=_object(
        {"blocks": _list(_by_type(**_BLOCKS), 100, least=0)},
        private_metadata=_string(3000, least=0),
        callback_id=_ID,
        external_id=_ID,
    ),
)


def _unique(objects, key, path):
    names = [each[key] for each in objects if key in each]
    _require(len(names) == len(set(names)), path, f"duplicate {key}")


def _check_together(blocks, path):
    _unique(blocks, "block_id", path)
    for index, block in enumerate(blocks):
        here = f"{path}/{index}"
        _unique(nodes(block), "action_id", here)
        _require(
            block["type"] != "section" or block.keys() & {"text", "fields"}, here, "needs text or fields"
        )
    markdown = sum(len(block["text"]) for block in blocks if block["type"] == "markdown")
    _require(markdown <= MARKDOWN_TOTAL, path, f"{markdown} characters of markdown in total")


def check_blocks(blocks):
    try:
        _MESSAGE(blocks, "/blocks")
        _check_together(blocks, "/blocks")
    except _Broken as broken:
        raise Malformed("invalid_blocks", broken) from None
    total = sum(len(node["text"]) for node in texts(blocks))
    if total > BLOCKS_TOTAL:
        raise Malformed("msg_blocks_too_long", f"{total} characters in blocks")


def check_view(view):
    try:
        _VIEW(view, "/view")
        _check_together(view["blocks"], "/view/blocks")
        has_input = any(block["type"] == "input" for block in view["blocks"])
        _require("submit" in view or not has_input, "/view", "input blocks need a submit button")
    except _Broken as broken:
        raise Malformed("invalid_arguments", broken) from None


def check_metadata(metadata):
    try:
        _object({"event_type": _ID, "event_payload": _a(dict)})(metadata, "/metadata")
    except _Broken as broken:
        raise Malformed("invalid_metadata_format", broken) from None
