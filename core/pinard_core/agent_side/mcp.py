"""`python -m pinard_core.agent_side.mcp`: an MCP server on stdio, for whatever tools the worker lists."""

import json
import sys
import threading
from collections.abc import Callable

from pinard_core.agent_side.tool_socket import LIST, Call, Json

# Oldest first. Tools that take JSON and give text are the same in all of them.
_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")


def _error(code: int, message: str) -> Json:
    return {"error": {"code": code, "message": message}}


def _greeting(version: object) -> Json:
    return {
        "protocolVersion": version if version in _VERSIONS else _VERSIONS[-1],
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "pinard", "version": "1"},
    }


def _listed(result: Json) -> Json:
    if result["status"] != "done":
        return _error(-32603, result["text"])
    return {"result": {"tools": json.loads(result["text"])}}


def _called(result: Json) -> Json:
    content = [{"type": "text", "text": result["text"]}]
    return {"result": {"content": content, "isError": result["status"] != "done"}}


class Server:
    def __init__(self) -> None:
        self._calls: dict[str | int, Call] = {}
        self._writing = threading.Lock()

    def hear(self, line: bytes) -> None:
        try:
            message = json.loads(line)
        except ValueError:
            self._send(None, _error(-32700, "That line is not JSON."))
            return
        match message:
            case {"id": id, "method": "initialize", "params": {"protocolVersion": version}}:
                self._send(id, {"result": _greeting(version)})
            case {"id": id, "method": "ping"}:
                self._send(id, {"result": {}})
            case {"id": str() | int() as id, "method": "tools/list"}:
                self._forward(id, LIST, {}, _listed)
            case {"id": str() | int() as id, "method": "tools/call", "params": {"name": str(tool)} as params}:
                self._forward(id, tool, params.get("arguments") or {}, _called)
            case {"id": id, "method": "initialize" | "tools/call"}:
                self._send(id, _error(-32602, "Invalid params"))
            case {"id": id, "method": _}:
                self._send(id, _error(-32601, "Method not found"))
            case {"method": "notifications/cancelled", "params": {"requestId": str() | int() as id}}:
                if call := self._calls.get(id):
                    call.cancel()

    def close(self) -> None:
        """Python aborts if it exits while a thread is writing."""
        self._writing.acquire()

    def _forward(self, id: str | int, tool: str, arguments: object, shape: Callable[[Json], Json]) -> None:
        """In a thread, as a question can wait while other calls come."""
        call = self._calls[id] = Call()

        def run() -> None:
            call.make(tool, arguments, lambda result: self._send(id, shape(result)))
            self._calls.pop(id, None)

        threading.Thread(target=run, daemon=True).start()

    def _send(self, id: object, body: Json) -> None:
        with self._writing:
            print(json.dumps({"jsonrpc": "2.0", "id": id} | body), flush=True)


def main() -> None:
    server = Server()
    for line in sys.stdin.buffer:
        if line.strip():
            server.hear(line)
    server.close()


if __name__ == "__main__":
    main()
