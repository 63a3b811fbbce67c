"""Pi's tool calls and MCP servers, to and from ACP's terms."""

from pathlib import Path
from urllib.parse import unquote, urlsplit

from pinard_core.agent_side.bridges.turn import diff
from pinard_core.agent_side.bridges.wire import Json

_KINDS = {"read": "read", "grep": "search", "find": "search", "ls": "search", "write": "edit", "edit": "edit"}
# A question may wait long for a person, and Pi's default is a minute.
_MCP_SECONDS = 24 * 3600


def describe(name: str, given: Json, cwd: Path) -> Json:
    if name == "bash":
        return {"kind": "execute", "title": given["command"], "rawInput": given}
    if name not in _KINDS:
        return {"kind": "other", "title": name, "rawInput": given}
    path = _path(given.get("path") or ".")
    file = path if path.startswith("~") else str(cwd / path)
    edits = [{"newText": given["content"]}] if name == "write" else given.get("edits", [])
    return {
        "kind": _KINDS[name],
        "title": f"{name.capitalize()} {path}",
        "rawInput": given | {"path": file},
        "locations": [{"path": file}],
        "content": [diff(file, edit.get("oldText"), edit["newText"]) for edit in edits],
    }


def _path(given: str) -> str:
    """The file that Pi will take it for, so that the right one is judged."""
    path = given.removeprefix("@")
    return unquote(urlsplit(path).path) if path.startswith("file://") else path


def mcp_server(server: Json) -> Json:
    return {
        "command": server["command"],
        "args": server["args"],
        "env": {variable["name"]: variable["value"] for variable in server["env"]},
        "exposure": "direct",
        "timeout": _MCP_SECONDS,
    }
