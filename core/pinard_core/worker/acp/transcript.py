"""Pinard's own record of a conversation, for agents that cannot load or fork theirs."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from pinard_core.model.record import Record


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
        # The break comes first, so that a line cut short by a crash spoils no other.
        with self._file.open("ab") as file:
            file.write(b"\n" + line.encode())

    def __iter__(self) -> Iterator[Line]:
        with contextlib.suppress(FileNotFoundError), self._file.open("rb") as file:
            for raw in file:
                with contextlib.suppress(ValidationError):
                    yield Line.model_validate_json(raw)
