"""`agent.py FOLDER`: an ACP agent that streams until it is cancelled, or ordered to answer.

Its first prompt names it, as `job-N`. It reads `ask WORD` and `answer WORD` from the FIFO of that name in the
folder, and writes when each turn began or was cancelled to the FIFO `reports`.
"""

import json
import os
import re
import select
import sys
import time
from pathlib import Path
from typing import Any

FOLDER = Path(sys.argv[1])
CHUNK_SECONDS = 0.2
RESULTS = {"initialize": {"protocolVersion": 1}, "session/new": {"sessionId": "only"}}
# Unbuffered, or `select` would miss a line that had been read ahead.
STDIN = os.fdopen(0, "rb", buffering=0)


def send(**message: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def say(text: str) -> None:
    update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}
    send(method="session/update", params={"sessionId": "only", "update": update})


def ask(word: str) -> None:
    call = {"toolCallId": word, "title": word, "kind": "execute", "rawInput": {"command": f"make {word}"}}
    options = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_once", "reject_once")]
    params = {"sessionId": "only", "toolCall": call, "options": options}
    send(id=word, method="session/request_permission", params=params)


def report(name: str) -> None:
    (FOLDER / "reports").write_text(json.dumps([name, time.monotonic()]) + "\n")


def take_turn(name: str) -> str:
    """Returns why the turn stopped."""
    with (FOLDER / name).open("r+b", buffering=0) as orders:
        report(name)
        while True:
            ready = select.select([STDIN, orders], [], [], CHUNK_SECONDS)[0]
            if STDIN in ready and json.loads(STDIN.readline()).get("method") == "session/cancel":
                report(name)
                return "cancelled"
            if orders in ready:
                deed, word = orders.readline().decode().split()
                if deed == "answer":
                    say(word)
                    return "end_turn"
                ask(word)
            say(f"{time.monotonic_ns() % 97} ")


def main() -> None:
    name = ""
    while line := STDIN.readline():
        call: dict[str, Any] = json.loads(line)
        if call.get("method") == "session/prompt":
            name = name or re.findall(r"job-\d+", json.dumps(call))[-1]
            send(id=call["id"], result={"stopReason": take_turn(name)})
        elif "id" in call and "method" in call:
            send(id=call["id"], result=RESULTS.get(call["method"], {}))


if __name__ == "__main__":
    main()
