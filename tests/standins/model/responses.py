"""The OpenAI Responses format, streamed. A tool in a namespace is called `namespace.tool`."""

import json
from itertools import groupby
from uuid import uuid4

from tests.standins.model.openai import api_key, refusal, role, text
from tests.standins.model.script import INPUT_TOKENS, OUTPUT_TOKENS, Call, Conversation, Message
from tests.standins.model.sse import event

__all__ = ["api_key", "refusal"]

PATH = "/v1/responses"


def read(body, request):
    if not body.get("stream"):
        raise ValueError("only streamed requests are scripted")
    messages = [Message("system", body.get("instructions") or "")]
    # One reply comes back as several items.
    for who, items in groupby(map(_message, body["input"]), lambda message: message.role):
        run = list(items)
        messages += [Message(who, "".join(each.text for each in run))] if who == "assistant" else run
    return Conversation.of(messages, dict(_schemas(body.get("tools") or ())), body, body["model"])


def _message(item):
    kind = item.get("type", "message")
    if kind == "message":
        return Message(role(item), text(item["content"]))
    return Message("tool", text(item.get("output"))) if kind.endswith("_output") else Message("assistant", "")


def _schemas(tools, prefix=""):
    for tool in tools:
        if tool["type"] == "namespace":
            yield from _schemas(tool["tools"], f"{tool['name']}.")
        else:
            yield prefix + tool.get("name", tool["type"]), tool.get("parameters", {})


def _call(said):
    namespace, _, name = said.tool.rpartition(".")
    item = {"call_id": f"call_{uuid4().hex}", "name": name} | ({"namespace": namespace} if namespace else {})
    if isinstance(said.arguments, str):
        return item | {"type": "custom_tool_call", "input": said.arguments}
    return item | {"type": "function_call", "arguments": json.dumps(said.arguments)}


class Reply:
    def __init__(self, conversation):
        self._head = {
            "id": f"resp_{uuid4().hex}",
            "object": "response",
            "created_at": 1,
            "model": conversation.model,
        }
        self._output = []

    def opening(self):
        return event("response.created", response=self._head | {"status": "in_progress", "output": []})

    def part(self, index, said):
        id = f"item_{uuid4().hex}"
        if isinstance(said, Call):
            begun = item = {"id": id, **_call(said)}
            delta = b""
        else:
            begun = {"id": id, "type": "message", "role": "assistant", "content": []}
            item = begun | {"content": [{"type": "output_text", "text": said, "annotations": []}]}
            delta = event(
                "response.output_text.delta", item_id=id, output_index=index, content_index=0, delta=said
            )
        self._output.append(item | {"status": "completed"})
        return (
            event("response.output_item.added", output_index=index, item=begun | {"status": "in_progress"})
            + delta
            + event("response.output_item.done", output_index=index, item=self._output[-1])
        )

    def closing(self, parts):
        usage = {
            "input_tokens": INPUT_TOKENS,
            "output_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        }
        response = self._head | {"status": "completed", "output": self._output, "usage": usage}
        return event("response.completed", response=response)
