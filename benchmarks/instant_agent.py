"""`instant_agent.py FIFO`: an ACP agent that answers at once, and tells the FIFO when each prompt came."""

import json
import sys
import time

RESULTS: dict[str, dict[str, object]] = {
    "initialize": {"protocolVersion": 1},
    "session/new": {"sessionId": "only"},
    "session/prompt": {"stopReason": "end_turn"},
}


def send(**message: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def main() -> None:
    with open(sys.argv[1], "w") as fifo:  # noqa: PTH123 (importing pathlib would count as latency)
        for line in sys.stdin:
            arrived, call = time.monotonic(), json.loads(line)
            if call["method"] == "session/prompt":
                print(json.dumps([arrived, line]), file=fifo, flush=True)
                text = {"type": "text", "text": "Done."}
                update = {"sessionUpdate": "agent_message_chunk", "content": text}
                send(method="session/update", params={"sessionId": "only", "update": update})
            if "id" in call:
                send(id=call["id"], result=RESULTS[call["method"]])


if __name__ == "__main__":
    main()
