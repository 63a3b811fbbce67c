"""Aider's coders, made to serve one turn: they stream to the client, and ask it before they act."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from aider import prompts
from aider.coders import AskCoder, Coder, EditBlockCoder
from aider.coders.editblock_coder import strip_quoted_wrapping

from pinard_core.agent_side.bridges.session import Session
from pinard_core.agent_side.bridges.turn import Turn
from pinard_core.agent_side.bridges.wire import AgentError, Json
from pinard_core.system.files import write_through

_MEMORY_FILE = "memory.json"
Edit = tuple[str, str, str]

MAX_REQUESTS = 100
_OUTPUT_CHARACTERS = 30_000
_GO_ON = "Go on with the task. If it is done, say what you did, with no further edit or command."


@dataclass
class Memory:
    """What Aider knows of a conversation. Each turn starts from it, so forks and restarts need no more."""

    messages: list[Json] = field(default_factory=list)
    # The files that are "in the chat": the only ones whose text the model sees.
    files: list[str] = field(default_factory=list)
    dollars: float = 0.0

    @classmethod
    def of(cls, session: Session) -> "Memory":
        file = session.folder / _MEMORY_FILE
        return cls(**json.loads(file.read_bytes())) if file.exists() else cls()

    def save(self, session: Session) -> None:
        write_through(session.folder / _MEMORY_FILE, json.dumps(asdict(self)).encode())


class Speaker(Coder):  # type: ignore[misc]
    def __init__(self, turn: Turn, *arguments: Any, **options: Any) -> None:
        self.turn = turn
        self.answered = False
        self._usage: object = None
        super().__init__(*arguments, **options)

    def converse(self) -> None:
        """Aider alone stops after one reply. Here the model hears what came of it, until it has finished."""
        self.init_before_message()
        self.summarize_start()
        message = self.turn.prompt
        # Not `preproc_user_input`, which would obey a leading / or ! and fetch addresses.
        self.check_for_file_mentions(message)
        for _ in range(MAX_REQUESTS):
            self.reflected_message, self.answered = None, False
            self.shell_commands: list[str] = []
            self.io.complaints.clear()
            for _ in self.send_message(message):
                pass
            if not self.answered:
                raise AgentError("\n".join(dict.fromkeys(self.io.complaints[-3:])) or "Aider got no answer")
            if not (message := self.next_message()):
                return
        self.turn.result["stopReason"] = "max_turn_requests"

    def next_message(self) -> str:
        return self.reflected_message or ""

    def send(self, messages: list[Json], *arguments: Any, **options: Any) -> Iterator[str]:
        self._remember()
        self.turn.accept()
        for text in super().send(messages, *arguments, **options):
            self.turn.say(text)
            yield text
        if not self.stream:
            self.turn.say(self.partial_response_content)
        self.answered = True
        self.turn.spent(
            tokens=self.total_tokens_sent + self.total_tokens_received + self._latest_tokens(),
            used=self._latest_tokens(),
            size=self.main_model.info.get("max_input_tokens") or 0,
            dollars=self.total_cost,
        )

    def show_send_output_stream(self, completion: Iterable[Any]) -> Iterator[str]:
        def noting_usage() -> Iterator[Any]:
            for chunk in completion:
                self._usage = getattr(chunk, "usage", None) or self._usage
                yield chunk

        yield from super().show_send_output_stream(noting_usage())

    def calculate_and_show_tokens_and_cost(self, messages: list[Json], completion: object = None) -> None:
        """Of a stream, Aider would guess the tokens."""
        usage, self._usage = self._usage, None
        super().calculate_and_show_tokens_and_cost(
            messages, SimpleNamespace(usage=usage) if usage else completion
        )

    def add_assistant_reply_to_cur_messages(self) -> None:
        super().add_assistant_reply_to_cur_messages()
        self._remember()

    def move_back_cur_messages(self, message: str | None) -> None:
        """The turn's messages stay together, and go without Aider's note that its edits were all made."""

    def check_for_file_mentions(self, content: str) -> str | None:
        names = sorted(self.get_file_mentions(content) - self.ignore_mentions)
        added = [name for name in names if self.open_file(name)]
        return prompts.added_files.format(fnames=", ".join(added)) if added else None

    def open_file(self, name: str) -> bool:
        file = self.abs_root_path(name)
        if file not in self.abs_fnames:
            if not (
                call := self.turn.begin("Read", kind="read", title=f"Read {name}", locations=[{"path": file}])
            ):
                self.ignore_mentions.add(name)
                return False
            self.abs_fnames.add(file)
            self.turn.finish(call)
        return True

    def _latest_tokens(self) -> int:
        return int(self.message_tokens_sent + self.message_tokens_received)

    def _remember(self) -> None:
        # A cancelled turn's thread may wake after the next turn has begun.
        self.turn.check()
        messages = [*self.done_messages, *self.cur_messages]
        Memory(messages, sorted(self.abs_fnames), self.total_cost).save(self.turn.session)


class Reader(Speaker, AskCoder):  # type: ignore[misc]
    """Has no way to edit or to run."""

    def check_for_file_mentions(self, content: str) -> None:
        pass


class Editor(Speaker, EditBlockCoder):  # type: ignore[misc]
    """Search-and-replace is the one edit format in which a model can also name commands."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._outcomes: list[str] = []
        self._save_file, self.io.write_text = self.io.write_text, self._write

    def next_message(self) -> str:
        outcomes, self._outcomes = self._outcomes, []
        return (
            "\n\n".join([*outcomes, self.reflected_message or _GO_ON]) if outcomes else super().next_message()
        )

    def apply_edits_dry_run(self, edits: list[Edit]) -> list[Edit]:
        # Aider's dry run creates files.
        return edits

    def allowed_to_edit(self, path: str) -> bool:
        # Asked in `_write`, where the change can be shown.
        return True

    def apply_edits(self, edits: list[Edit]) -> None:
        mismatches = []
        for path, old, new in edits:
            file = self.abs_root_path(path)
            if not Path(file).exists():
                if old.strip():
                    mismatches.append(f"There is no file {path}. To create it, leave SEARCH empty.")
                else:
                    self._write(file, strip_quoted_wrapping(new, file, self.fence))
            elif not self.open_file(path):
                self._outcomes.append(f"Permission to read {path} was denied.")
            else:
                try:
                    super().apply_edits([(path, old, new)])
                except ValueError as mismatch:
                    mismatches.append(str(mismatch))
        if mismatches:
            raise ValueError("\n".join(mismatches))

    def handle_shell_commands(self, commands: str, group: object) -> None:
        # Aider's own rule: a command a line.
        for command in map(str.strip, commands.splitlines()):
            if not command or command.startswith("#"):
                continue
            if ran := self.turn.run(command):
                output = ran.output[-_OUTPUT_CHARACTERS:]
                cut = "The end of its output" if output != ran.output else "Its output"
                self._outcomes.append(f"`{command}` exited with status {ran.status}. {cut}:\n{output}")
            else:
                self._outcomes.append(
                    f"Permission to run `{command}` was denied, so the rest of its block was not run."
                )
                return

    def _write(self, file: str, text: str) -> None:
        name = self.get_rel_fname(file)
        old = self.io.read_text(file) if Path(file).exists() else None
        if not (call := self.turn.begin_write(name, old, text)):
            self._outcomes.append(f"Permission to edit {name} was denied.")
            return
        Path(file).parent.mkdir(parents=True, exist_ok=True)
        self._save_file(file, text)
        self.abs_fnames.add(file)
        self.turn.finish(call)
        self._outcomes.append(f"The edit to {name} was applied.")
