"""The vignoble's .env. Its lines hold secrets, so no message quotes a value."""

import io
import re
from collections.abc import Mapping
from pathlib import Path

from dotenv.parser import parse_stream

from pinard_core.config.reading import read_text
from pinard_core.model.errors import ConfigError
from pinard_core.model.text import secrets_in
from pinard_core.system.files import write_through


def read_variables(path: Path) -> dict[str, str]:
    """Read an env file. As in a shell, the last of two lines with one name counts."""
    variables, mistakes = {}, []
    for entry in parse_stream(io.StringIO(read_text(path))):
        text = entry.original.string
        # An entry starts at the blank lines before it.
        line = entry.original.line + text[: len(text) - len(text.lstrip())].count("\n")
        if entry.error or (entry.key and entry.value is None):
            mistakes.append(f"{path}, line {line}: Expected NAME=value, with any quotes closed.")
        elif entry.key and entry.value is not None:
            variables[entry.key] = entry.value
            if entry.value.startswith(("“", "‘")):
                mistakes.append(f"{path}, line {line}: {entry.key} is in curly quotes. Remove them.")
    if mistakes:
        raise ConfigError("\n".join(mistakes))
    return variables


def store_variables(path: Path, variables: Mapping[str, str]) -> None:
    """Set them, keep every other line, and leave the file for its owner's eyes only."""
    write_through(path.resolve(), _with(read_text(path) if path.is_file() else "", variables).encode())


def _with(text: str, variables: Mapping[str, str]) -> str:
    pieces, missing = [], dict(variables)
    for entry in parse_stream(io.StringIO(text)):
        piece = entry.original.string
        if entry.key and entry.key in variables:
            # What stands around it stays: blank lines, `export` for a shell that reads the file, a comment.
            comment = re.search(r"[ \t]+#[^\n'\"]*$", piece)
            before, after = piece[: piece.index(entry.key)], comment[0] if comment else ""
            piece = f"{before}{_assignment(entry.key, variables[entry.key])}{after}\n"
            missing.pop(entry.key, None)
        pieces.append(piece)
    kept = "".join(pieces)
    added = "".join(f"{_assignment(name, value)}\n" for name, value in missing.items())
    return f"{kept}\n{added}" if kept and not kept.endswith("\n") else kept + added


def _assignment(name: str, value: str) -> str:
    if re.fullmatch(r"[\w.:/+=-]*", value):
        return f"{name}={value}"
    return "{}='{}'".format(name, re.sub(r"['\\]", r"\\\g<0>", value))


def exposure(path: Path) -> list[str]:
    """A warning, if other users of this machine can read secrets there."""
    if path.is_file() and path.stat().st_mode & 0o044 and any(secrets_in(read_variables(path))):
        return [f"{path} holds secrets, and other users can read it. Run `chmod 600` on it."]
    return []
