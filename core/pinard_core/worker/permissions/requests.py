"""Turning a tool call, however an agent describes it, into a request that can be judged.

Pinard's MCP tools, other MCP tools and the agent's built-in ones are told apart, however it names them.
"""

import contextlib
import difflib
import json
import os
import re
import shlex
from pathlib import Path
from typing import Any

from pinard_core.agent_side.tools import SERVER, Tools
from pinard_core.config.agent_profile import CommandForm
from pinard_core.worker.acp import plan_mode
from pinard_core.worker.acp.rpc import Json
from pinard_core.worker.acp.updates import ToolCall
from pinard_core.worker.permissions.rules import Action, Place, Request
from pinard_core.worker.permissions.shell import SHELLS
from pinard_core.worker.permissions.workspace_files import place

_SPELLINGS = ("mcp__{server}__{tool}", "{server}__{tool}", "{server}_{tool}")
# They plan, search, or start a helper whose own calls are judged. Listed, since a tool that is not known may
# act through the user's accounts. In lower case, with no `_`.
_HARMLESS = {
    *("todowrite", "todoread", "todolist", "writetodos", "settodolist", "updateplan"),
    *("taskcreate", "taskget", "tasklist", "taskupdate", "taskoutput", "taskstop"),
    *("enterplanmode", "exitplanmode", "task", "agent", "skill", "activateskill", "toolsearch"),
    *("bashoutput", "killshell", "lsp", "websearch"),
}
# The input with which OpenCode asks to go outside the workspace, before it asks about the command or edit.
_ANOTHER_FOLDER = ({"command", "directories", "patterns"}, {"filepath", "parentDir"})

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


def own_tool(call: ToolCall, tools: Tools) -> str:
    """The name of the tool of Pinard's that is called, or "" for any other call."""
    if spelled := mcp_tool(call):
        return next((name for name in tools if spelled == f"mcp__{SERVER}__{name}"), "")
    if not _may_be_mcp(call):
        return ""
    names = {form.format(server=SERVER, tool=name): name for form in _SPELLINGS for name in tools}
    if call.name:
        return names.get(call.name, "")
    # A model can choose the title of some tools, but those then have arguments of their own.
    name, given = names.get(call.title or "", ""), call.raw_input or {}
    fits = name and isinstance(given, dict) and given.keys() <= tools[name].arguments.model_fields.keys()
    return name if fits else ""


def mcp_tool(call: ToolCall) -> str:
    """`mcp__SERVER__TOOL`, if the agent marks the call as one to an MCP server."""
    match call.raw_input:
        # Codex gives it the kind of a command, though it holds none.
        case {"server": str(server), "tool": str(name), "arguments": _, **rest} if not rest:
            if call.title == f"{server}: {name}":
                return f"mcp__{server}__{name}"
        # Grok calls every MCP tool through one of its own.
        case {"variant": "UseTool", "tool_name": str(spelled)} if _may_be_mcp(call):
            return f"mcp__{spelled}"
    match call.meta:
        case {"gemini-cli": {"mcp": {"server_name": str(server), "tool_name": str(name)}}}:
            return f"mcp__{server}__{name}"
    return call.name if call.name and call.name.startswith("mcp__") else ""


def is_harmless_built_in(call: ToolCall) -> bool:
    name = (call.name or call.title or "").replace("_", "").lower()
    another_folder = isinstance(call.raw_input, dict) and call.raw_input.keys() in _ANOTHER_FOLDER
    return not mcp_tool(call) and (
        call.kind in ("think", "switch_mode") or name in _HARMLESS or another_folder or plan_mode.enters(call)
    )


def _may_be_mcp(call: ToolCall) -> bool:
    return call.kind in (None, "other") and not call.locations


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
    places = _places([given.get("filepath")], worktree) if given.keys() in _ANOTHER_FOLDER else ()
    return Request(action, title, name, places, described, tool=tool, is_built_in=is_harmless_built_in(call))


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
