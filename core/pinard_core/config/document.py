"""A YAML file that a person wrote, and what is wrong with it, line by line."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from pinard_core.config.reading import read_bytes
from pinard_core.model.errors import ConfigError, PinardError
from pinard_core.model.limits import CONFIG_BYTES, MB
from pinard_core.model.text import clip, plural, printable

Key = tuple[str | int, ...]

GO_KEY_UNUSED = "This key of the Go tool has no effect here."

_MOST_SHOWN = 50
# What a file may come to with its aliases written out. Each value costs its length and a little more.
_EXPANDED_SIZE = 2 * CONFIG_BYTES
_VALUE_COST = 16
_STANDARD_TAG = re.compile(r"tag:yaml\.org,2002:(\w+)")
_GLUED_COMMENT = re.compile(r" +(#\w[\w-]*)")
# What copying from a web page leaves in place of indentation, or of the space after a key.
_HARD_SPACE = re.compile(r"^[ -]*([\w-]+:)?\xa0", re.MULTILINE)
_HARD_SPACE_CAUSE = (
    "This line has a non-breaking space, as text copied from a web page may. Use plain spaces."
)


class Document:
    """A parsed file, whose `data` holds dicts, lists, text and None.

    Scalars stay as they were typed until the schema says what they are, so `no`, `1.10` and `007` can be
    names and ids.
    """

    def __init__(self, path: Path, draft: bytes | None = None) -> None:
        """A draft is read in place of what the file holds."""
        self.path = path
        self._lines: dict[Key, int] = {}
        self._mistakes: list[tuple[int, str]] = []
        self._warnings: list[tuple[int, str]] = []
        self._room = _EXPANDED_SIZE
        try:
            root = yaml.compose(read_bytes(path) if draft is None else draft, yaml.SafeLoader)
            self.data: Any = self._value(root, ()) if root else None
        except yaml.MarkedYAMLError as error:
            raise ConfigError(f"{path}, {_syntax(error)}") from None
        except yaml.reader.ReaderError as error:
            raise ConfigError(
                f"{path} is not plain UTF-8 text, at position {error.position}. Save it as UTF-8."
            ) from None
        except RecursionError:
            raise ConfigError(f"{path} is nested too deeply, or has an alias that contains itself.") from None

    def find(self, *patterns: str) -> Iterator[tuple[Key, Any]]:
        """The values at those dotted keys, in which `*` stands for every name."""
        for pattern in patterns:
            found: list[tuple[Key, Any]] = [((), self.data)]
            for step in pattern.split("."):
                found = [
                    ((*key, name), value)
                    for key, section in found
                    if isinstance(section, dict)
                    for name, value in section.items()
                    if step in ("*", name)
                ]
            yield from found

    def texts(self, *patterns: str) -> Iterator[tuple[Key, str]]:
        """The text at those keys, alone or in a list. Other shapes are for the schema to refuse."""
        for key, value in self.find(*patterns):
            if isinstance(value, str):
                yield key, value
            elif isinstance(value, list):
                yield from (((*key, n), item) for n, item in enumerate(value) if isinstance(item, str))

    def remove(self, key: Key) -> None:
        section = self.data
        for name in key[:-1]:
            section = section[name]
        del section[key[-1]]

    def line(self, key: Key) -> int:
        """The key's line or, if it is missing, that of the section that should have it."""
        return self._lines.get(key) or (self.line(key[:-1]) if key else 1)

    def refuse(self, key: Key, cause: str) -> None:
        self._mistakes.append(self._worded(key, cause))

    def warn(self, key: Key, cause: str) -> None:
        self._warnings.append(self._worded(key, cause))

    def set_aside(self, key: Key, cause: str = GO_KEY_UNUSED) -> None:
        """Remove a key that has no effect, with a warning."""
        self.warn(key, cause)
        self.remove(key)

    @contextlib.contextmanager
    def checking(self, key: Key) -> Iterator[None]:
        """Note an error that is raised inside as a mistake at that key, and go on."""
        try:
            yield
        except PinardError as error:
            self.refuse(key, str(error))

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(text for _, text in sorted(self._warnings))

    def raise_mistakes(self) -> None:
        lines = [text for _, text in sorted(set(self._mistakes))]
        if len(lines) > _MOST_SHOWN:
            lines[_MOST_SHOWN:] = [f"And {plural(len(lines) - _MOST_SHOWN, 'more mistake')}."]
        if lines:
            raise ConfigError("\n".join(lines))

    def _worded(self, key: Key, cause: str) -> tuple[int, str]:
        line = self.line(key)
        dotted = "".join(f"[{part}]" if isinstance(part, int) else f".{clip(part, 60)}" for part in key)
        place = f"{self.path}, line {line}" + (f": {dotted.removeprefix('.')}" if key else "")
        return line, printable(f"{place}: {cause}")

    def _value(self, node: yaml.Node, key: Key) -> Any:
        self._admit(node)
        if not _STANDARD_TAG.fullmatch(node.tag):
            self.refuse(key, "YAML reads text that starts with ! as a tag. Put the value in quotes.")
        if isinstance(node, yaml.MappingNode):
            return self._section(node, key)
        if isinstance(node, yaml.SequenceNode):
            self._lines |= {(*key, n): item.start_mark.line + 1 for n, item in enumerate(node.value)}
            return [self._value(item, (*key, n)) for n, item in enumerate(node.value)]
        if "\0" in node.value:
            self.refuse(key, "This has a null character. Use single quotes to keep a backslash as it is.")
            return node.value.replace("\0", "")
        mark = node.end_mark
        if not node.value and (comment := _GLUED_COMMENT.match(mark.buffer or "", mark.pointer)):
            self.warn(key, f"This is empty, because YAML reads {comment[1]} as a comment.")
        return None if node.tag.endswith(":null") or not node.value else node.value

    def _section(self, node: yaml.MappingNode, key: Key) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        # Merges go first, so that the lines of the section's own keys replace theirs.
        for name, value in sorted(node.value, key=lambda pair: not pair[0].tag.endswith(":merge")):
            self._admit(name)
            if name.tag.endswith(":merge"):
                merged = self._merged(value, key) | merged
            elif not isinstance(name, yaml.ScalarNode):
                self.refuse(key, "YAML reads this as more keys. If it is text, put it in quotes.")
            else:
                inner = (*key, name.value)
                first, self._lines[inner] = self.line(inner), name.start_mark.line + 1
                if name.value in own:
                    self.refuse(inner, f"This key is already on line {first}. Keep one of the two.")
                own[name.value] = self._value(value, inner)
        return merged | own

    def _merged(self, node: yaml.Node, key: Key) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for source in node.value if isinstance(node, yaml.SequenceNode) else [node]:
            if isinstance(section := self._value(source, key), dict):
                merged = section | merged
            else:
                self.refuse(key, "<< takes the alias of a section, such as *defaults.")
        return merged

    def _admit(self, node: yaml.Node) -> None:
        """Stop at what makes the rest not worth reading."""
        if isinstance(node, yaml.ScalarNode) and not node.style and _HARD_SPACE.match(node.value):
            raise ConfigError(f"{self.path}, line {node.start_mark.line + 1}: {_HARD_SPACE_CAUSE}")
        self._room -= _VALUE_COST + len(node.value)
        if self._room < 0:
            raise ConfigError(
                f"{self.path} comes to over {_EXPANDED_SIZE // MB} MB with its aliases (*name) written out, "
                "which is the limit."
            )


def _syntax(error: yaml.MarkedYAMLError) -> str:
    mark = error.problem_mark
    assert mark and mark.buffer
    if mark.buffer.startswith("\t", mark.pointer):
        return f"line {mark.line + 1}: This line has a tab, which YAML does not allow here. Use spaces."
    if mark.buffer.startswith("```", mark.pointer):
        return f"line {mark.line + 1}: This is a Markdown code fence. Remove the lines that start with ```."
    if space := _HARD_SPACE.search(mark.buffer, 0, mark.pointer):
        line = mark.buffer.count("\n", 0, space.end()) + 1
        return f"line {line}: {_HARD_SPACE_CAUSE}"
    begun = error.context_mark
    within = f", {error.context} from line {begun.line + 1}" if begun and begun.line != mark.line else ""
    return printable(
        f"line {mark.line + 1}: This is not valid YAML: {clip(str(error.problem), 200)}{within}. Check the "
        "indentation, and put quotes around text that has ': ' in it or starts with a symbol."
    )
