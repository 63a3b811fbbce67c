"""The Anthropic Messages format, streamed."""

import json
from uuid import uuid4

from aiohttp import web

from tests.standins.model.script import Call, Conversation, Message

PATH = "/v1/messages"


def api_key(request):
    return request.headers.get("x-api-key")


def refusal(status, message):
    kind = "authentication_error" if status == 401 else "invalid_request_error"
    return web.json_response({"type": "error", "error": {"type": kind, "message": message}}, status=status)


def read(body):
    if not body.get("stream"):
        raise ValueError("only streamed requests are scripted")
    return Conversation(
        system=_text(body.get("system", "")),
        messages=[message for raw in body["messages"] for message in _messages(raw)],
        tools=[tool["name"] for tool in body.get("tools", [])],
        body=body,
    )


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(content):
    return "\n".join(block["text"] for block in _blocks(content) if block["type"] == "text")


def _messages(raw):
    if raw["role"] != "user":
        yield Message(raw["role"], _text(raw["content"]))
        return
    for block in _blocks(raw["content"]):
        if block["type"] == "tool_result":
            yield Message("tool", _text(block.get("content", "")))
        elif block["type"] == "text":
            yield Message("user", block["text"])


def _event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()


def opening(conversation):
    message = {
        "id": f"msg_{uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": conversation.body["model"],
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": {"input_tokens": 100, "output_tokens": 1},
    }
    return _event("message_start", message=message)


def part(index, said):
    if isinstance(said, Call):
        block = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": said.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(said.arguments)}
    else:
        block = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": said}
    return (
        _event("content_block_start", index=index, content_block=block)
        + _event("content_block_delta", index=index, delta=delta)
        + _event("content_block_stop", index=index)
    )


def closing(parts):
    reason = "tool_use" if any(isinstance(said, Call) for said in parts) else "end_turn"
    delta = {"stop_reason": reason, "stop_sequence": None}
    return _event("message_delta", delta=delta, usage={"output_tokens": 10}) + _event("message_stop")
