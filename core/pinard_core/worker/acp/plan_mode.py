"""Agents' own plan modes: telling the request to leave one, and finding the plan that it hands over."""

from pinard_core.worker.acp.updates import ToolCall

# Grok's request. It is no request for permission, and Grok leaves its plan mode on this answer.
GROK_METHOD, GROK_ANSWER = "_x.ai/exit_plan_mode", {"outcome": "abandoned"}
_ENTER, _EXIT = "enterplanmode", "exitplanmode"
# Kimi puts this line in front of the plan.
_SAVED_TO = "Plan saved to: "


def enters(call: ToolCall) -> bool:
    return _calls(call, _ENTER)


def _calls(call: ToolCall, tool: str) -> bool:
    # Gemini names the tool only at the start of the call's id.
    names = (call.name or call.title or "", call.tool_call_id.partition("__")[0])
    return call.kind in (None, "other", "switch_mode") and tool in (n.replace("_", "").lower() for n in names)


class PlanFiles:
    """The plans that an agent has written in its own folder, as its edits showed them."""

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}

    def hear(self, call: ToolCall) -> None:
        for part in call.content if isinstance(call.content, list) and call.status == "completed" else ():
            match part:
                case {"type": "diff", "path": str(path), "newText": str(text)} if "/plans/" in path:
                    self._texts[path] = text

    def handed_over(self, call: ToolCall) -> str | None:
        """The plan of a request to stop planning, or "" if it shows none. None for any other request."""
        if _calls(call, _EXIT):
            # Gemini's title ends with the file.
            named = (text for path, text in self._texts.items() if (call.title or "").endswith(path))
            return (_text_of(call) or next(named, "")).strip()
        return (call.kind == "switch_mode" and not enters(call) and _text_of(call).strip()) or None


def _text_of(call: ToolCall) -> str:
    match call.raw_input, call.content:
        case {"plan": str(text)}, _:
            return text
        case _, [{"content": {"text": str(text)}} | {"text": str(text)}, *_]:
            return text.partition("\n")[2] if text.startswith(_SAVED_TO) else text
    return ""
