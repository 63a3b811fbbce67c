"""The Anthropic Messages format, streamed."""

import json
from uuid import uuid4

from aiohttp import web

from tests.standins.model.script import INPUT_TOKENS, OUTPUT_TOKENS, Call, Conversation, Message, has_call
from tests.standins.model.sse import event

PATH = "/v1/messages"


def api_key(request):
    """A subscription's token comes as a bearer's."""
    return request.headers.get("x-api-key") or request.headers.get("Authorization", "").removeprefix(
        "Bearer "
    )


def refusal(status, message):
    kind = "authentication_error" if status == 401 else "invalid_request_error"
    return web.json_response({"type": "error", "error": {"type": kind, "message": message}}, status=status)


def read(body, request):
    if not body.get("stream"):
        raise ValueError("only streamed requests are scripted")
    messages = [message for raw in body["messages"] for message in _messages(raw)]
    schemas = {tool["name"]: tool.get("input_schema", {}) for tool in body.get("tools", [])}
    system = Message("system", _text(body.get("system", "")))
    return Conversation.of([system, *messages], schemas, body, body["model"])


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


class Reply:
    def __init__(self, conversation):
        self._model = conversation.model

    def opening(self):
        message = {
            "id": f"msg_{uuid4().hex}",
            "type": "message",
            "role": "assistant",
            "model": self._model,
            "content": [],
            "stop_reason": None,
            "stop_sequence": None,
            "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": 1},
        }
        return event("message_start", message=message)

    def part(self, index, said):
        if isinstance(said, Call):
            block = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": said.tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(said.arguments)}
        else:
            block = {"type": "text", "text": ""}
            delta = {"type": "text_delta", "text": said}
        return (
            event("content_block_start", index=index, content_block=block)
            + event("content_block_delta", index=index, delta=delta)
            + event("content_block_stop", index=index)
        )

    def closing(self, parts):
        reason = "tool_use" if has_call(parts) else "end_turn"
        delta = {"stop_reason": reason, "stop_sequence": None}
        return event("message_delta", delta=delta, usage={"output_tokens": OUTPUT_TOKENS}) + event(
            "message_stop"
        )
