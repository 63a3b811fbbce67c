"""What an agent says in a turn, gathered from its updates."""

from pinard_core.worker.updates import AGENT_TEXT, TOOL_UPDATES, ToolCall, Update


class Speech:
    def __init__(self) -> None:
        # Each tool call, and each new message, starts a paragraph.
        self._paragraphs: list[list[str]] = [[]]
        self._since_tool = 0
        self._message: str | None = None
        self.open_calls: dict[str, ToolCall] = {}

    def hear(self, update: Update) -> None:
        if update.session_update == AGENT_TEXT:
            if update.message_id != self._message:
                self._message = update.message_id
                self._paragraphs.append([])
            self._paragraphs[-1].append(update.text)
        elif update.session_update == "tool_call":
            self._since_tool = len(self._paragraphs)
            self._paragraphs.append([])
            self.open_calls[update.tool_call_id] = update
        if update.session_update in TOOL_UPDATES and update.tool_call_id in self.open_calls:
            self.open_calls[update.tool_call_id] = self.whole(update)
            if update.over:
                del self.open_calls[update.tool_call_id]

    def whole(self, part: ToolCall) -> ToolCall:
        return self.open_calls.get(part.tool_call_id, ToolCall()).joined(part)

    def requested(self, part: ToolCall) -> ToolCall:
        return self.open_calls.get(part.tool_call_id, ToolCall()).with_input.joined(part)

    @property
    def text(self) -> str:
        return self._from(0)

    @property
    def closing_words(self) -> str:
        return self._from(self._since_tool)

    def _from(self, start: int) -> str:
        paragraphs = ("".join(chunks).strip("\n") for chunks in self._paragraphs[start:])
        return "\n\n".join(paragraph for paragraph in paragraphs if paragraph.strip())
