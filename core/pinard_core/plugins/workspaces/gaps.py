"""What a new workspace lacks of a normal checkout. It waits in the session's folder until it is told."""

from collections.abc import Sequence
from pathlib import Path

_FILE = "workspace-gaps"


def leave(folder: Path, sentences: Sequence[str]) -> None:
    if sentences:
        (folder / _FILE).write_text("\n".join(sentences))


def take(folder: Path) -> str:
    """Read the sentences and delete them, so that they are told once."""
    if not (file := folder / _FILE).exists():
        return ""
    text = file.read_text()
    file.unlink()
    return text
