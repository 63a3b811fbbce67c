"""Changing a file that a person wrote, and no line of it but those that the change is about."""

import codecs
import io
import stat
from collections.abc import Callable
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.error import YAMLError
from ruamel.yaml.util import load_yaml_guess_indent

from pinard_core.config.document import Document
from pinard_core.config.reading import read_bytes, read_text
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import ConfigError, Unavailable
from pinard_core.model.limits import CONFIG_BYTES, MB
from pinard_core.system.files import write_through

_LOCK_SECONDS = 10


def edit(
    vignoble: Vignoble, path: Path, change: Callable[[Any], object], check: Callable[[Document], object]
) -> None:
    """Edit a YAML file. `change` alters its top value in place: an empty map, if it is empty or missing.

    `check` is given the result. If either raises, the file stays as it was. This blocks.
    """
    vignoble.state.mkdir(mode=0o700, exist_ok=True)
    try:
        with FileLock(vignoble.state / "editing.lock", timeout=_LOCK_SECONDS, mode=0o600):
            exists = path.exists()
            if exists:
                # For its wording of a mistake in the syntax.
                Document(path)
            data = _saved_as(path, _changed(read_text(path) if exists else "", change))
            if len(data) > CONFIG_BYTES:
                raise ConfigError(f"That would take {path} over the limit of {CONFIG_BYTES // MB} MB.")
            check(Document(path, data))
            _replace(path, data)
    except Timeout:
        raise Unavailable(f"Another command is still changing {path}. Try again.") from None
    except YAMLError as error:
        raise ConfigError(f"{path} cannot be edited as it stands: {error}") from None


def write_text(path: Path, text: str) -> None:
    """Give a file new text. It keeps its line ends, byte-order mark and mode, and a link stays a link."""
    _replace(path, _saved_as(path, text))


def _saved_as(path: Path, text: str) -> bytes:
    saved = read_bytes(path) if path.exists() else b""
    text = text.replace("\n", "\r\n" if b"\r\n" in saved else "\n")
    return text.encode("utf-8-sig" if saved.startswith(codecs.BOM_UTF8) else "utf-8")


def _replace(path: Path, data: bytes) -> None:
    write_through(path.resolve(), data, stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o644)


def _changed(text: str, change: Callable[[Any], object]) -> str:
    yaml = _in_the_style_of(text)
    top = yaml.load(text)
    before = "" if top is None else _dumped(yaml, top)
    top = CommentedMap() if top is None else top
    change(top)
    after = _dumped(yaml, top)
    patched = "".join(f"{line}\n" for line in _patched(_lines(text), _lines(before), _lines(after)))
    try:
        # Where indentation is uneven, new lines may not fit among the old ones.
        return patched if yaml.load(patched) == yaml.load(after) else after
    except YAMLError:
        return after


def _in_the_style_of(text: str) -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, CONFIG_BYTES
    _, sequence, offset = load_yaml_guess_indent(text)
    indents = (_indent(line) for line in _lines(text) if _is_content(line) and line.lstrip()[0] != "-")
    step = next(filter(None, indents), 2)
    if offset is None:
        sequence, offset = step + 2, step
    yaml.indent(mapping=step, sequence=sequence, offset=offset)
    return yaml


def _dumped(yaml: YAML, top: Any) -> str:
    yaml.dump(top, stream := io.StringIO())
    return stream.getvalue()


def _patched(original: list[str], before: list[str], after: list[str]) -> list[str]:
    """Apply only the difference between ruamel's two versions, because it respaces what it writes."""
    places = {0: len(original)}
    for _, start, end, first, last in _matched(before, original):
        places |= {start + n: min(first + n, last) for n in range(end - start)} | {end: last}
    lines = list(original)
    for kind, start, end, first, last in reversed(_matched(before, after)):
        if kind == "equal":
            continue
        start, end, new = places[start], places[end], after[first:last]
        # ruamel ties a comment to what is above it, and people to what is below.
        if kind == "insert":
            while start and _is_outer_remark(lines[start - 1], _indent(new[0])):
                start = end = start - 1
        else:
            while end > start + 1 and _is_outer_remark(lines[end - 1], _indent(lines[start]) + 1):
                if lines[end - 1] in new[-1:]:
                    new = new[:-1]
                end -= 1
        lines[start:end] = new
    return lines


def _matched(old: list[str], new: list[str]) -> list[tuple[str, int, int, int, int]]:
    return list(SequenceMatcher(None, old, new).get_opcodes())


def _is_outer_remark(line: str, indent: int) -> bool:
    return indent > 0 and not _is_content(line) and (not line.strip() or _indent(line) < indent)


def _is_content(line: str) -> bool:
    return line.lstrip()[:1] not in ("", "#")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []
