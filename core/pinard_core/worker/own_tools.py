"""Telling a call to one of Pinard's MCP tools from anything else, however an agent names it."""

from pinard_core.model.voice import SERVER, Tools
from pinard_core.worker.updates import ToolCall

_SPELLINGS = ("mcp__{server}__{tool}", "{server}__{tool}", "{server}_{tool}", "{tool} ({server} MCP Server)")


def is_own(call: ToolCall, tools: Tools) -> bool:
    names = {form.format(server=SERVER, tool=name): tools[name] for form in _SPELLINGS for name in tools}
    match call.raw_input:
        # Codex's form. Its kind is that of a command, but it holds none.
        case {"server": server, "tool": str(name), "arguments": _, **rest} if not rest:
            return server == SERVER and name in tools and call.title == f"mcp.{server}.{name}"
    if call.kind not in (None, "other") or call.locations:
        return False
    if call.name:
        return call.name in names
    # A model can choose the title of some tools, but those then have arguments of their own.
    tool, given = names.get(call.title or ""), call.raw_input or {}
    return bool(tool and isinstance(given, dict) and given.keys() <= tool.arguments.model_fields.keys())
