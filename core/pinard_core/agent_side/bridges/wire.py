"""JSON-RPC lines to the client."""

import json
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]

AUTH_REQUIRED = -32000
NOT_FOUND = -32002
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603


class AgentError(Exception):
    """Answers the request in hand with a JSON-RPC error."""

    def __init__(self, message: str, code: int = INTERNAL_ERROR) -> None:
        super().__init__(message)
        self.code = code


def failure(error: BaseException) -> Json:
    return {"code": error.code if isinstance(error, AgentError) else INTERNAL_ERROR, "message": str(error)}


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def text_of(blocks: list[Json]) -> str:
    return "\n".join(block["text"] for block in blocks if block["type"] == "text")


def new_id() -> str:
    return os.urandom(8).hex()


class Wire:
    """Writes from any thread, to what was standard output when it was made."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._out = sys.stdout
        self.awaited: dict[str, Callable[[Json], None]] = {}

    def write(self, line: str) -> None:
        with self._lock:
            print(line, file=self._out, flush=True)

    def send(self, **message: object) -> None:
        self.write(json.dumps({"jsonrpc": "2.0", **message}))

    def update(self, session_id: str, update: Json) -> None:
        self.send(method="session/update", params={"sessionId": session_id, "update": update})

    def request(self, method: str, params: Json, on_result: Callable[[Json], None]) -> None:
        request_id = new_id()
        self.awaited[request_id] = on_result
        self.send(id=request_id, method=method, params=params)
