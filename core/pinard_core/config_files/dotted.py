"""Keys and values as they are typed on a command line: `vignes.api.auto_merge true`."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.error import YAMLError

from pinard_core.model.errors import UsageError
from pinard_core.model.names import unknown
from pinard_core.model.text import clip

# Anything else is text, so that `007`, `1.10`, `a: b` and `#12` stay as they were typed.
_NOT_TEXT = re.compile(r"true|false|0|[1-9][0-9]{0,14}|\[.*\]|\{.*\}")


def steps(key: str) -> list[str]:
    if not all(found := key.strip().split(".")):
        raise UsageError(f"'{clip(key, 60)}' is not a key such as vignes.api.auto_merge.")
    return found


def typed(text: str) -> Any:
    try:
        return YAML().load(text) if _NOT_TEXT.fullmatch(text) else text
    except YAMLError:
        return text


def find(value: Any, key: Sequence[str]) -> Any:
    for step in key:
        value = value.get(_spelt(value, step)) if isinstance(value, dict) else None
    return value


def require(value: Any, key: Sequence[str]) -> Any:
    for step in key:
        names = list(value) if isinstance(value, dict) else []
        if step not in names:
            raise unknown("key", step, names)
        value = value[step]
    return value


def put(section: Any, key: Sequence[str], value: Any) -> None:
    """Set a key in what `editing` loaded. Missing sections are made."""
    for depth, step in enumerate(key):
        place = ".".join(key[:depth]) or "The file"
        if not isinstance(section, CommentedMap):
            raise UsageError(f"{place} holds a value, and no keys. Set it as a whole.")
        name, last = _spelt(section, step), depth == len(key) - 1
        inherited = name in section and name not in dict(section.non_merged_items())
        if section.anchor.value or (inherited and not last):
            raise UsageError(f"{place} is shared by a YAML alias, so others would change too. Edit the file.")
        if last or not section.get(name):
            section[name] = value if last else CommentedMap()
        section = section[name]


def apply(top: Any, edits: Mapping[tuple[str, ...], str | dict[str, Any] | None]) -> None:
    """Set each key, or remove it if its value is None. A map is written on one line."""
    for key, value in edits.items():
        if isinstance(value, dict):
            value = CommentedMap(value)
            value.fa.set_flow_style()
        # Also before a removal, for it refuses a section that an alias shares.
        put(top, key, value)
        if value is None:
            section = find(top, key[:-1])
            del section[_spelt(section, key[-1])]


def _spelt(section: dict[Any, Any], step: str) -> Any:
    """The key as the section holds it: ruamel reads a name such as 2048 as a number."""
    return next((name for name in section if str(name) == step), step)
