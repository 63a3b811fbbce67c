"""What an agent sends during a turn, as far as Pinard reads it."""

import base64
import contextlib
import json
import mimetypes
from typing import Annotated, Any, NamedTuple
from urllib.parse import unquote

from pydantic import Field
from pydantic.alias_generators import to_camel

from pinard_core.agent_side.tools import FILES_A_TURN
from pinard_core.model.record import Record

USER_TEXT, AGENT_TEXT = "user_message_chunk", "agent_message_chunk"
TOOL_UPDATES = ("tool_call", "tool_call_update")
# Agents send the other kinds, such as usage and titles, whether or not they have a prompt.
SIGNS_OF_WORK = (AGENT_TEXT, "agent_thought_chunk", "plan", *TOOL_UPDATES)
_STEP_MARKS = {"completed": "✓", "in_progress": "→"}
# By the answer, best first. None cancels.
_OPTION_KINDS = {True: ["allow_once", "allow_always"], False: ["reject_once", "reject_always"], None: []}


class Wire(Record):
    model_config = Record.model_config | {"alias_generator": to_camel}


class Location(Wire):
    path: str


class ToolCall(Wire):
    """Any part of a tool call. None stands for what this message left unsaid."""

    tool_call_id: str = ""
    name: str | None = None
    title: str | None = None
    kind: str | None = None
    status: str | None = None
    raw_input: Any = None
    content: Any = None
    locations: tuple[Location, ...] | None = None
    meta: Annotated[Any, Field(alias="_meta")] = None

    def joined(self, later: "ToolCall") -> "ToolCall":
        """This call with what a later message adds. An empty value erases nothing."""
        said = {name: getattr(later, name) for name in ToolCall.model_fields}
        return self.but(**{name: new for name, new in said.items() if new or getattr(self, name) is None})

    @property
    def with_input(self) -> "ToolCall":
        """The call with its input parsed, for agents that announce that only as JSON text."""
        match self.raw_input, self.content:
            case None, [{"content": {"text": str(text)}}]:
                with contextlib.suppress(ValueError, RecursionError):
                    return self.but(raw_input=json.loads(text))
        return self

    @property
    def over(self) -> bool:
        return self.status in ("completed", "failed")


class Embedded(NamedTuple):
    name: str
    # In Base64.
    data: str


class PlanEntry(Wire):
    content: str
    status: str = ""

    @property
    def line(self) -> str:
        return f"{_STEP_MARKS.get(self.status, '○')} {' '.join(self.content.split())}"


class Update(ToolCall):
    session_update: str
    message_id: str | None = None
    cost: Any = None
    current_mode_id: str | None = None
    config_options: Any = None
    # The whole plan, each time that it changes.
    entries: tuple[PlanEntry, ...] = ()
    # The tokens in the context, and how many it holds.
    used: Any = None
    size: Any = None

    @property
    def text(self) -> str:
        match self.content:
            case {"type": "text", "text": str(text)}:
                return text
            case {"type": "resource_link", "uri": str(uri), "name": str(name)}:
                return f" [{name}](<{uri}>) "
        return ""

    @property
    def embedded(self) -> Embedded | None:
        """The file that a chunk of an answer holds, if it is no text."""
        match self.content:
            case {"type": "image" | "audio" as kind, "data": str(data), "mimeType": str(media_type)}:
                return Embedded(kind + (mimetypes.guess_extension(media_type) or ""), data)
            case {"type": "resource", "resource": {"uri": str(uri), "blob": str(data)}}:
                return Embedded(_file_name(uri), data)
            case {"type": "resource", "resource": {"uri": str(uri), "text": str(text)}}:
                return Embedded(_file_name(uri), base64.b64encode(text.encode(errors="replace")).decode())
        return None


def _file_name(uri: str) -> str:
    return unquote(uri).rpartition("/")[2] or "file"


class Option(Wire):
    option_id: str
    kind: str


class PermissionCall(Wire):
    tool_call: ToolCall
    options: tuple[Option, ...]

    @property
    def allows_only_always(self) -> bool:
        kinds = {option.kind for option in self.options}
        return "allow_always" in kinds and "allow_once" not in kinds

    def outcome(self, allow: bool | None) -> dict[str, Any]:
        """The answer to send. "Always" is Pinard's grant to keep, so it is chosen only as the last resort."""
        for kind in _OPTION_KINDS[allow]:
            for option in self.options:
                if option.kind == kind:
                    return {"outcome": {"outcome": "selected", "optionId": option.option_id}}
        return {"outcome": {"outcome": "cancelled"}}


class Speech:
    def __init__(self) -> None:
        # Each tool call, and each new message, starts a paragraph.
        self._paragraphs: list[list[str]] = [[]]
        self._since_tool = 0
        self._message: str | None = None
        self.open_calls: dict[str, ToolCall] = {}
        self.embedded: list[Embedded] = []

    def hear(self, update: Update) -> None:
        if update.session_update == AGENT_TEXT:
            if update.message_id != self._message:
                self._message = update.message_id
                self._paragraphs.append([])
            self._paragraphs[-1].append(update.text)
            if file := update.embedded:
                # Past the limit, only its name is wanted.
                self.embedded.append(file if len(self.embedded) < FILES_A_TURN else file._replace(data=""))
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
