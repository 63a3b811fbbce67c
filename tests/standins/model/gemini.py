"""The Gemini format, streamed."""

from aiohttp import web

from tests.standins.model.script import INPUT_TOKENS, OUTPUT_TOKENS, Call, Conversation, Message
from tests.standins.model.sse import data

PATH = "/v1beta/models/{model}:streamGenerateContent"


def api_key(request):
    return request.headers.get("x-goog-api-key")


def refusal(status, message):
    kind = "UNAUTHENTICATED" if status == 401 else "INVALID_ARGUMENT"
    return web.json_response({"error": {"code": status, "message": message, "status": kind}}, status=status)


def read(body, request):
    system = Message("system", _text(body.get("systemInstruction", {"parts": []})))
    messages = [message for raw in body["contents"] for message in _messages(raw)]
    functions = [each for tool in body.get("tools", ()) for each in tool.get("functionDeclarations", ())]
    schemas = {
        each["name"]: each.get("parametersJsonSchema") or each.get("parameters", {}) for each in functions
    }
    return Conversation.of([system, *messages], schemas, body, request.match_info["model"])


def _text(content):
    return "\n".join(part["text"] for part in content["parts"] if "text" in part)


def _messages(raw):
    if raw["role"] == "model":
        yield Message("assistant", _text(raw))
        return
    for part in raw["parts"]:
        if "functionResponse" in part:
            yield Message("tool", "\n".join(map(str, part["functionResponse"]["response"].values())))
        elif "text" in part:
            yield Message("user", part["text"])


class Reply:
    def __init__(self, conversation):
        self._model = conversation.model

    def _chunk(self, part, ending=None, **fields):
        candidate = {"index": 0, "content": {"role": "model", "parts": [part]}, **(ending or {})}
        return data({"candidates": [candidate], "modelVersion": self._model, **fields})

    def opening(self):
        return b""

    def part(self, index, said):
        if isinstance(said, Call):
            return self._chunk({"functionCall": {"name": said.tool, "args": said.arguments}})
        return self._chunk({"text": said})

    def closing(self, parts):
        usage = {
            "promptTokenCount": INPUT_TOKENS,
            "candidatesTokenCount": OUTPUT_TOKENS,
            "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
        }
        return self._chunk({"text": ""}, {"finishReason": "STOP"}, usageMetadata=usage)
