"""Calls to Pinard's tools, for the scripted model."""

from tests.standins.model import Call

# How each agent's model calls a tool of the MCP server `pinard`.
CALLS = {
    "claude-code": lambda tool, arguments: Call(f"mcp__pinard__{tool}", arguments),
    "codex": lambda tool, arguments: Call(f"mcp__pinard.{tool}", arguments),
    "gemini": lambda tool, arguments: Call(f"mcp_pinard_{tool}", arguments),
    "grok": lambda tool, arguments: Call(
        "use_tool", {"tool_name": f"pinard__{tool}", "tool_input": arguments}
    ),
    "kimi": lambda tool, arguments: Call(f"mcp__pinard__{tool}", arguments),
    "opencode": lambda tool, arguments: Call(f"pinard_{tool}", arguments),
    "pi": lambda tool, arguments: Call(f"mcp__pinard__{tool}", arguments),
}
