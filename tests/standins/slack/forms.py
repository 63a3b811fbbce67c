"""Filling in a modal, within what Slack's client lets a person do, and the app's answer to it."""

from .limits import check_view
from .records import Malformed, with_ids
from .text import shown


def _inputs(view):
    return [block for block in view.body["blocks"] if block["type"] == "input"]


def fill(view, values):
    """The view's `state.values`."""
    unused, state = dict(values), {}
    for block in _inputs(view):
        element, label = block["element"], shown(block["label"])
        key = next((k for k in (label, block["block_id"], element["action_id"]) if k in unused), None)
        name, value = _entry(element, unused.pop(key, None))
        if value is None and not block.get("optional"):
            raise ValueError(f"the form needs {label!r}")
        state[block["block_id"]] = {element["action_id"]: {"type": element["type"], name: value}}
    if unused:
        raise ValueError(f"the form has no field {list(unused)}; it shows {view.text!r}")
    return state


def _entry(element, given):
    if element["type"] == "plain_text_input":
        text = element.get("initial_value", "") if given is None else given
        if len(text) > element.get("max_length", 3000):
            raise ValueError(f"{len(text)} characters do not fit in the field")
        return "value", text or None
    if given is None:
        return "selected_option", element.get("initial_option")
    for option in element["options"]:
        if given in (option["value"], shown(option["text"])):
            return "selected_option", option
    raise ValueError(f"{given!r} is not among {shown(element['options'])!r}")


def answer(view, ack):
    action = ack.get("response_action")
    if not ack or action == "clear":
        view.open = False
    elif action == "errors":
        if not ack.get("errors") or ack["errors"].keys() - {block["block_id"] for block in _inputs(view)}:
            raise Malformed("invalid_response", f"errors must name input blocks: {ack}")
    elif action == "update":
        check_view(ack.get("view"))
        view.body = ack["view"]
        with_ids(view.body["blocks"])
    else:
        raise Malformed("invalid_response", f"unknown to the stand-in: {ack}")
