import sys

# It gives every conversation the same id, as the simplest agents do.
AGENT = """
import json, sys
def send(**fields):
    print(json.dumps({"jsonrpc": "2.0", **fields}), flush=True)
for call in map(json.loads, sys.stdin):
    if call["method"] == "session/prompt":
        update = {"sessionUpdate": "agent_message_chunk", "content": call["params"]["prompt"][-1]}
        send(method="session/update", params={"sessionId": "only", "update": update})
    results = {"initialize": {"protocolVersion": 1}, "session/new": {"sessionId": "only"}}
    send(id=call["id"], result=results.get(call["method"], {"stopReason": "end_turn"}))
"""


async def test_a_side_question_never_takes_over_the_real_conversation(rig):
    await rig.start(profile={"command": [sys.executable, "-c", AGENT]})
    await rig.turn("first")
    reply = await rig.btw("why?")
    assert (await rig.turn("second")).summary == "second"
    assert not reply.ok
    assert "one conversation" in reply.text
