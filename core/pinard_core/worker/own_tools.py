"""Telling a call to one of Pinard's MCP tools from anything else, however an agent names it."""

from pinard_core.model.voice import SERVER, Tools
from pinard_core.worker.updates import ToolCall

_SPELLINGS = ("mcp__{server}__{tool}", "{server}__{tool}", "{server}_{tool}")


def own_tool(call: ToolCall, tools: Tools) -> str:
    """Its name, or "" for any other call."""
    name = _named(call, tools)
    return name if name in tools else ""


def _named(call: ToolCall, tools: Tools) -> str:
    match call.raw_input:
        # Codex gives it the kind of a command, though it holds none.
        case {"server": server, "tool": str(name), "arguments": _, **rest} if not rest:
            return name if (server, call.title) == (SERVER, f"{SERVER}: {name}") else ""
    if call.kind not in (None, "other") or call.locations:
        return ""
    match call.meta:
        case {"gemini-cli": {"mcp": {"server_name": server, "tool_name": str(name)}}}:
            return name if server == SERVER else ""
    names = {form.format(server=SERVER, tool=name): name for form in _SPELLINGS for name in tools}
    match call.raw_input:
        # Grok calls every MCP tool through one of its own.
        case {"variant": "UseTool", "tool_name": str(spelled)} if spelled == call.title:
            return names.get(spelled, "")
    if call.name:
        return names.get(call.name, "")
    # A model can choose the title of some tools, but those then have arguments of their own.
    name, given = names.get(call.title or "", ""), call.raw_input or {}
    fits = name and isinstance(given, dict) and given.keys() <= tools[name].arguments.model_fields.keys()
    return name if fits else ""
