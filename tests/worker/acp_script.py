"""An agent with only session/resume, whose prompt is a JSON list of messages to send.

It follows docs/protocol/v1/{session-setup,session-modes,cancellation,tool-calls}.mdx of ACP's repository.
A null in the list waits for the client's next message. All that it gets is logged as the puppet would.
"""

import json
import sys
from pathlib import Path

RESULTS = {
    "initialize": {"protocolVersion": 1, "agentCapabilities": {"sessionCapabilities": {"resume": {}}}},
    "session/new": {"sessionId": "s", "modes": {"currentModeId": "ask", "availableModes": []}},
}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def serve_one():
    message = json.loads(sys.stdin.readline())
    method, params = message.get("method", "response"), message.get("params", message.get("result"))
    with Path(sys.argv[1]).open("a") as log:
        log.write(json.dumps({"method": method, "params": params}) + "\n")
    for step in json.loads(params["prompt"][-1]["text"]) if method == "session/prompt" else ():
        send(**step) if step else serve_one()
    if "id" in message and "method" in message:
        send(id=message["id"], result=RESULTS.get(method, {}))


if __name__ == "__main__":
    while True:
        serve_one()
