"""Turning a document into its schema's records, with pydantic's complaints in a person's words."""

import re
from collections.abc import Collection, Iterator
from enum import Enum
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError, create_model
from pydantic_core import ErrorDetails

from pinard_core.config.document import Document, Key
from pinard_core.model.names import nearest, unknown
from pinard_core.model.text import clip

M = TypeVar("M", bound=BaseModel)

_SECTION = "`key: value` lines, indented under it"
_EXPECTED = {
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "finite": "a number",
    "string": "one piece of text",
    "path": "a path",
    "tuple": "a list",
    "dict": _SECTION,
    "model": _SECTION,
}


def validated(document: Document, schema: type[M]) -> M:
    """The document as a record. Raises with every mistake, those that were noted before included."""
    try:
        record = schema.model_validate(document.data)
    except ValidationError as failure:
        _refuse(document, (), schema, failure.errors())
        document.raise_mistakes()
        raise
    document.raise_mistakes()
    return record


def check_options(document: Document, key: Key, section: object, *schemas: type[BaseModel]) -> None:
    """Note the mistakes in a plugin's section, which may have the keys of any of the schemas."""
    # As one model, so that a misspelt key is compared with all that may stand there.
    schema = create_model("Options", __base__=schemas, __cls_kwargs__={"extra": "forbid"})
    try:
        schema.model_validate(section)
    except ValidationError as failure:
        _refuse(document, key, schema, failure.errors())


def _refuse(document: Document, key: Key, schema: type[BaseModel], errors: list[ErrorDetails]) -> None:
    # A required key that was misspelt is one mistake, not two.
    meant = {_meant(schema, error["loc"]) for error in errors if error["type"] == "extra_forbidden"}
    for error in errors:
        if error["type"] != "missing" or error["loc"] not in meant:
            document.refuse((*key, *error["loc"]), _cause(schema, error))


def _cause(schema: type[BaseModel], error: ErrorDetails) -> str:
    kind, key, given = error["type"], error["loc"], error["input"]
    if kind == "extra_forbidden":
        return _unknown_key(schema, key)
    if kind == "missing":
        return "This key is required. Add it."
    if given is None:
        return "This is empty. Give it a value."
    if kind in ("enum", "literal_error"):
        choices = _choices(_type_at(schema, key))
        if isinstance(given, str) and nearest(given, choices):
            return str(unknown("choice", given, choices))
        return f"Expected one of {', '.join(choices)}, but found {_shown(given)}."
    if expected := _EXPECTED.get(kind.partition("_")[0]):
        keys = _keys(_type_at(schema, key))
        listed = f" ({', '.join(keys)})" if keys else ""
        return f"Expected {expected if key else '`key: value` lines'}{listed}, but found {_shown(given)}."
    said = error["msg"].removeprefix("Value error, ").replace("Input should", "This should")
    return f"{said}: found {_shown(given)}."


def _unknown_key(schema: type[BaseModel], key: Key) -> str:
    name = str(key[-1])
    homes = [home or "at the top" for home, keys in _sections(schema, "") if name in keys]
    cause = str(unknown("key", name, _keys(_type_at(schema, key[:-1]))))
    return f"{cause} '{name}' belongs {' or '.join(homes)}: check the indentation." if homes else cause


def _meant(schema: type[BaseModel], key: Key) -> Key:
    return (*key[:-1], nearest(str(key[-1]), _keys(_type_at(schema, key[:-1]))) or "")


def _shown(given: object) -> str:
    if isinstance(given, dict):
        return "`key: value` lines (put quotes around text that has ': ' in it)"
    return "a list" if isinstance(given, list) else f"'{clip(str(given), 60)}'"


def _keys(kind: Any) -> dict[str, Any]:
    kind = get_args(kind)[0] if type(None) in get_args(kind) else kind
    return {name: field.annotation for name, field in getattr(kind, "model_fields", {}).items()}


def _choices(kind: Any) -> list[str]:
    kind = get_args(kind)[0] if type(None) in get_args(kind) else kind
    return [item.value if isinstance(item, Enum) else item for item in get_args(kind) or kind]


def _item(kind: Any) -> Any:
    """What a map or a list holds."""
    origin = get_origin(kind)
    return get_args(kind)[1 if origin is dict else 0] if origin in (dict, tuple) else None


def _type_at(kind: Any, key: Key) -> Any:
    for part in key:
        kind = _item(kind) or _keys(kind).get(str(part))
    return kind


def _sections(kind: Any, place: str) -> Iterator[tuple[str, dict[str, Any]]]:
    if item := _item(kind):
        yield from _sections(item, f"{place}.NAME")
    elif keys := _keys(kind):
        yield place, keys
        for name, inner in keys.items():
            yield from _sections(inner, f"{place}.{name}" if place else f"under {name}")


def check_spelling(document: Document, patterns: Collection[str], spelling: str, what: str) -> None:
    for key, text in document.texts(*patterns):
        if not re.fullmatch(spelling, text):
            document.refuse(key, f"'{clip(text, 60)}' is not {what}.")
