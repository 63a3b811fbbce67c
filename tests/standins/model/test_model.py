import aiohttp
import pytest

from tests.standins.model import UNSCRIPTED, Conversation, Hold, Model, bash
from tests.standins.model.script import Message, choose

RULES = {"fix": (bash("make"), lambda asked: f"saw {asked.texts('tool')[-1]}"), "why": ("because",)}
BEGUN = [("user", "please fix"), ("assistant", ""), ("tool", "why not")]


@pytest.mark.parametrize(
    ("messages", "reply"),
    [
        (BEGUN[:1], bash("make")),
        (BEGUN, "saw why not"),
        ([*BEGUN, ("user", "why?")], "because"),
        ([("user", "earlier: fix; now: why")], "because"),
        ([*BEGUN, ("assistant", "done"), ("user", "more")], UNSCRIPTED),
        ([("user", "hello")], UNSCRIPTED),
    ],
)
def test_the_last_cue_and_the_replies_since_it_decide(messages, reply):
    assert choose(RULES, Conversation("", [Message(*message) for message in messages], [])) == [reply]


async def test_a_hold_pauses_the_stream_and_a_wrong_key_is_refused():
    hold = Hold()
    body = {"model": "m", "stream": True, "messages": [{"role": "user", "content": "go"}]}
    async with Model() as model, aiohttp.ClientSession(model.url) as http:
        model.when("go", ["before", hold, "after"])
        refused = await http.post("/v1/messages", json=body, headers={"x-api-key": "wrong"})
        assert refused.status == 401
        response = await http.post("/v1/messages", json=body, headers={"x-api-key": model.key})
        await hold.reached()
        await response.content.readuntil(b"before")
        assert b"after" not in response.content.read_nowait()
        hold.release()
        assert b"after" in await response.content.read()
    assert [request.texts("user") for request in model.requests] == [["go"]]


SCHEMA = {"properties": {"cmd": {"type": "string"}, "why": {"type": "string"}}, "required": ["cmd", "why"]}
TOOL = {"name": "exec_command", "parameters": SCHEMA}
ASKED = {"model": "m", "stream": True}
SAID = [{"role": "developer", "content": "rules"}, {"role": "user", "content": "go"}]
REQUESTS = {
    "/v1/chat/completions": ASKED | {"messages": SAID, "tools": [{"type": "function", "function": TOOL}]},
    "/v1/responses": ASKED | {"input": SAID, "tools": [{"type": "function", **TOOL}]},
    "/v1beta/models/m:streamGenerateContent": {
        "systemInstruction": {"parts": [{"text": "rules"}]},
        "contents": [{"role": "user", "parts": [{"text": "go"}]}],
        "tools": [{"functionDeclarations": [TOOL]}],
    },
}


@pytest.mark.parametrize("path", REQUESTS)
async def test_each_format_calls_the_shell_that_the_request_lists(path):
    async with Model() as model, aiohttp.ClientSession(model.url) as http:
        model.when("go", bash("make"))
        assert (await http.post(path, json=REQUESTS[path])).status == 401
        headers = {"Authorization": f"Bearer {model.key}", "x-goog-api-key": model.key}
        stream = await (await http.post(path, json=REQUESTS[path], headers=headers)).text()
    assert '"name": "exec_command"' in stream
    assert '{"why": "scripted", "cmd": "make"}' in stream.replace("\\", "")
    [asked] = model.requests
    assert (asked.model, asked.system.strip(), asked.texts("user")) == ("m", "rules", ["go"])
