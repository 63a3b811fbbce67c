"""The OpenAI chat completions format, streamed."""

import json
from uuid import uuid4

from tests.standins.model.openai import api_key, refusal, role, text
from tests.standins.model.script import INPUT_TOKENS, OUTPUT_TOKENS, Call, Conversation, Message, has_call
from tests.standins.model.sse import data

__all__ = ["api_key", "refusal"]

PATH = "/v1/chat/completions"


def read(body, request):
    if not body.get("stream"):
        raise ValueError("only streamed requests are scripted")
    messages = [Message(role(raw), text(raw.get("content"))) for raw in body["messages"]]
    functions = [tool["function"] for tool in body.get("tools") or ()]
    schemas = {function["name"]: function.get("parameters", {}) for function in functions}
    return Conversation.of(messages, schemas, body, body["model"])


class Reply:
    def __init__(self, conversation):
        self._head = {
            "id": f"chatcmpl-{uuid4().hex}",
            "object": "chat.completion.chunk",
            "created": 1,
            "model": conversation.model,
        }
        self._calls = 0

    def _chunk(self, delta, reason=None):
        return data(self._head | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]})

    def opening(self):
        return self._chunk({"role": "assistant", "content": ""})

    def part(self, index, said):
        if not isinstance(said, Call):
            return self._chunk({"content": said})
        function = {"name": said.tool, "arguments": json.dumps(said.arguments)}
        call = {"index": self._calls, "id": f"call_{uuid4().hex}", "type": "function", "function": function}
        self._calls += 1
        return self._chunk({"tool_calls": [call]})

    def closing(self, parts):
        usage = {
            "prompt_tokens": INPUT_TOKENS,
            "completion_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        }
        last = self._chunk({}, "tool_calls" if has_call(parts) else "stop")
        return last + data(self._head | {"choices": [], "usage": usage}) + b"data: [DONE]\n\n"
