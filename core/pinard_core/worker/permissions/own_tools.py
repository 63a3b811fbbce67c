"""Tells Pinard's MCP tools, other MCP tools and an agent's built-in ones apart, however it names them."""

from pinard_core.agent_side.tools import SERVER, Tools
from pinard_core.worker.acp.updates import ToolCall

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
        call.kind in ("think", "switch_mode") or name in _HARMLESS or another_folder
    )


def _may_be_mcp(call: ToolCall) -> bool:
    return call.kind in (None, "other") and not call.locations
