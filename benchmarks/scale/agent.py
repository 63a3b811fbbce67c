"""`agent.py FIFO`: a small ACP agent that can ask and commit. It tells the FIFO when each message came.

A prompt that ends with `Run NAME` asks to run a command, and one that ends with `Commit NAME` commits a file.
"""

import json
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

GIT = ("git", "-c", "user.name=Agent", "-c", "user.email=agent@example.invalid")
RESULTS = {"initialize": {"protocolVersion": 1}, "session/new": {"sessionId": "only"}}


def send(**message: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def report(arrived: float, text: str) -> None:
    with Path(sys.argv[1]).open("w") as fifo:
        print(json.dumps([arrived, text]), file=fifo)


def ask(name: str) -> None:
    call = {"toolCallId": name, "title": name, "kind": "execute", "rawInput": {"command": f"make {name}"}}
    options = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_once", "reject_once")]
    params = {"sessionId": "only", "toolCall": call, "options": options}
    send(id=name, method="session/request_permission", params=params)
    answer = sys.stdin.readline()
    report(time.monotonic(), f"{name} {json.loads(answer)['result']['outcome']['optionId']}")


def commit(name: str) -> None:
    Path(f"{name}.txt").write_text(name)
    for words in (("add", "-A"), ("commit", "-qm", f"Write {name}")):
        subprocess.run([*GIT, *words], check=True)


def take_turn(prompt: list[dict[str, Any]], arrived: float) -> None:
    deed, name = re.findall(r"(Say|Run|Commit) (step-\d+)", json.dumps(prompt))[-1]
    report(arrived, name)
    if deed != "Say":
        (ask if deed == "Run" else commit)(name)
    update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": f"Did {name}."}}
    send(method="session/update", params={"sessionId": "only", "update": update})


def main() -> None:
    while line := sys.stdin.readline():
        arrived, call = time.monotonic(), json.loads(line)
        if call["method"] == "session/prompt":
            take_turn(call["params"]["prompt"], arrived)
            send(id=call["id"], result={"stopReason": "end_turn"})
        elif "id" in call:
            send(id=call["id"], result=RESULTS.get(call["method"], {}))


if __name__ == "__main__":
    main()
