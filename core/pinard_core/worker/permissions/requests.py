"""Turning a tool call, however an agent describes it, into a request that can be judged."""

import contextlib
import difflib
import json
import os
import re
import shlex
from pathlib import Path
from typing import Any

from pinard_core.config.agent_profile import CommandForm
from pinard_core.worker.acp.rpc import Json
from pinard_core.worker.acp.updates import ToolCall
from pinard_core.worker.permissions.own_tools import is_harmless_built_in, mcp_tool
from pinard_core.worker.permissions.rules import Action, Place, Request
from pinard_core.worker.permissions.shell import SHELLS
from pinard_core.worker.permissions.workspace_files import place

_ACTIONS: dict[str | None, Action] = {
    "execute": "run",
    "read": "read",
    "search": "read",
    "edit": "edit",
    "delete": "edit",
    "move": "edit",
    "fetch": "fetch",
}
_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path", "source", "destination")
_FOLDER_KEYS = ("cwd", "workdir")
_TOOL_NAME = re.compile(r"[\w.-]{1,200}")


def with_command(call: ToolCall, form: CommandForm) -> ToolCall:
    """The call with its command in its input, as a person would type it."""
    match call.kind, form, call.raw_input:
        case "execute", "title", None:
            return call.but(raw_input={"command": call.title})
        case "execute", "quoted", {"command": str(line)}:
            with contextlib.suppress(ValueError):
                [word] = shlex.split(line)
                return call.but(raw_input=call.raw_input | {"command": word})
    return call


def read_request(call: ToolCall, worktree: Path) -> Request:
    mcp = mcp_tool(call)
    action, title = "tool" if mcp else _ACTIONS.get(call.kind, "tool"), call.title or ""
    given: Json = call.raw_input if isinstance(call.raw_input, dict) else {}
    content = [part for part in call.content if isinstance(part, dict)] if type(call.content) is list else []
    described = _described(call, content)
    if action == "run":
        command = _command(given.get("command"))
        folders = _places([given.get(key) for key in _FOLDER_KEYS], worktree)
        elsewhere = "".join(f"# in {folder.real}\n" for folder in folders if folder.real != worktree)
        return Request(action, title, command, folders, elsewhere + (command or described))
    if action in ("read", "edit"):
        diffs = [part for part in content if part.get("type") == "diff"]
        named = [location.path for location in call.locations or ()] + [given.get(key) for key in _PATH_KEYS]
        places = _places([*named, *(diff.get("path") for diff in diffs)], worktree)
        diff = "\n".join(_diff(diff, worktree) for diff in diffs).strip()
        return Request(action, title, "", places, diff or described, is_diff=bool(diff))
    if action == "fetch":
        return Request(action, title, str(given.get("url", "")), (), described)
    name = call.name or title
    tool = mcp or (name if _TOOL_NAME.fullmatch(name) else "")
    return Request(action, title, name, (), described, tool=tool, is_built_in=is_harmless_built_in(call))


def _command(given: object) -> str:
    match given:
        case [str(shell), "-c" | "-lc", str(line)] if shell.removeprefix("/bin/") in SHELLS:
            return line
        case list(words):
            return shlex.join(map(str, words))
    return given if isinstance(given, str) else ""


def _places(names: list[Any], worktree: Path) -> tuple[Place, ...]:
    paths = (os.path.expanduser(name) for name in names if name and isinstance(name, str))  # noqa: PTH111 (Path's raises for an unknown user)
    return tuple(dict.fromkeys(place(worktree, path) for path in paths))


def _diff(diff: Json, worktree: Path) -> str:
    name = str(diff.get("path")).removeprefix(f"{worktree}/")
    old, new = (str(diff.get(side) or "").splitlines() for side in ("oldText", "newText"))
    return "\n".join(difflib.unified_diff(old, new, name, name, lineterm=""))


def _described(call: ToolCall, content: list[Json]) -> str:
    lines = [call.title or ""]
    if call.raw_input:
        lines.append(json.dumps(call.raw_input, indent=2, ensure_ascii=False))
    for part in content:
        match part:
            case {"content": {"text": str(text)}}:
                lines.append(text)
    return "\n".join(lines).strip()
