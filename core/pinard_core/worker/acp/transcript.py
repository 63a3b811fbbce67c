"""Pinard's own record of a conversation, for agents that cannot load or fork theirs."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from pinard_core.model.record import Record
from pinard_core.system.files import sync, sync_path


class Line(Record):
    role: Literal["user", "agent"]
    text: str
    conversation: str = ""
    # The id of the message that started the turn.
    message: str = ""


class Transcript:
    def __init__(self, folder: Path) -> None:
        self._file = folder / "transcript.jsonl"

    def add(self, line: Line) -> None:
        """Append and sync. Without its line, a message would be given again after a power cut."""
        with self._file.open("ab") as file:
            is_new = not file.tell()
            # The break comes first, so that a line cut short by a crash spoils no other.
            file.write(b"\n" + line.encode())
            file.flush()
            sync(file.fileno())
        if is_new:
            sync_path(self._file.parent)

    def __iter__(self) -> Iterator[Line]:
        with contextlib.suppress(FileNotFoundError), self._file.open("rb") as file:
            for raw in file:
                with contextlib.suppress(ValidationError):
                    yield Line.model_validate_json(raw)
