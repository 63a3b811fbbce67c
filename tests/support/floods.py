"""An agent that sends many permission requests at once."""

import json
import sys
from pathlib import Path


def agent(log):
    """Its argv. It logs as the puppet does."""
    return [sys.executable, str(Path(__file__).parents[1] / "worker/acp_script.py"), str(log)]


def task(count):
    """Makes it ask to run `touch 0`, `touch 1` and so on, and then wait for every answer."""
    options = [
        {"optionId": "yes", "name": "Yes", "kind": "allow_once"},
        {"optionId": "no", "name": "No", "kind": "reject_once"},
    ]

    def request(number):
        call = {"toolCallId": str(number), "kind": "execute", "rawInput": {"command": f"touch {number}"}}
        params = {"sessionId": "s", "toolCall": call, "options": options}
        return {"id": number, "method": "session/request_permission", "params": params}

    return json.dumps([*map(request, range(count)), *[None] * count])
