"""The file being converted. What is taken is struck out, so that whatever remains can be named."""

from collections.abc import Collection, Iterator
from typing import Any

from pinard_core.config.document import Document, Key
from pinard_core.model.text import clip, printable

_TRUE = ("true", "yes", "on")
_FALSE = ("false", "no", "off")


class Part:
    """A section of the file. No note quotes a value that may be a secret."""

    def __init__(self, document: Document, key: Key, data: Any, notes: list[tuple[Key, str]]) -> None:
        self.document = document
        self.key = key
        self._notes = notes
        if data is not None and not isinstance(data, dict):
            document.refuse(key, "Expected `key: value` lines, indented under it.")
        self._data: dict[str, Any] = dict(data) if isinstance(data, dict) else {}
        self._inner: dict[str, Part] = {}

    @classmethod
    def top(cls, document: Document) -> "Part":
        return cls(document, (), document.data, [])

    @property
    def names(self) -> list[str]:
        return [*self._inner, *self._data]

    def part(self, name: str) -> "Part":
        if name not in self._inner:
            self._inner[name] = Part(
                self.document, (*self.key, name), self._data.pop(name, None), self._notes
            )
        return self._inner[name]

    def text(self, name: str) -> str:
        if isinstance(value := self._data.pop(name, None), dict | list):
            self.refuse(name, "Expected one piece of text.")
        return value if isinstance(value, str) else ""

    def texts(self, name: str) -> list[str] | None:
        value = self._data.pop(name, None)
        items = [value] if isinstance(value, str) else value
        if items is None or (isinstance(items, list) and all(isinstance(item, str) for item in items)):
            return items
        self.refuse(name, "Expected a list of texts. Put quotes around one that has ': ' in it.")
        return None

    def flag(self, name: str) -> bool | None:
        if (word := self.text(name).lower()) and word not in (*_TRUE, *_FALSE):
            self.refuse(name, "Expected true or false.")
        return word in _TRUE if word else None

    def choice(self, name: str, known: Collection[str], advice: str = "") -> str:
        if (word := self.text(name)) and word.lower() not in known:
            self.note(name, f"Pinard has no '{clip(word, 40)}', only {', '.join(known)}. {advice}")
            return ""
        return word.lower()

    def refuse(self, name: str, cause: str) -> None:
        self.document.refuse((*self.key, name), cause)

    def note(self, name: str, why: str) -> None:
        self._notes.append(((*self.key, name), why.strip()))

    def drop(self, name: str, why: str = "") -> None:
        """Names it as a whole, if it is there."""
        if name in self.names:
            self._data.pop(name, None)
            self._inner.pop(name, None)
            if why:
                self.note(name, why)

    def left_behind(self) -> list[str]:
        found = [*self._notes, *((key, "Pinard has no such setting.") for key in self._untaken())]
        lines = sorted((self.document.line(key), ".".join(map(str, key)), why) for key, why in found)
        return [
            " ".join(printable(f"{clip(key, 120)} (line {line}): {why}").split()) for line, key, why in lines
        ]

    def _untaken(self) -> Iterator[Key]:
        yield from ((*self.key, name) for name, value in self._data.items() if value not in (None, [], {}))
        for inner in self._inner.values():
            yield from inner._untaken()


def given(**settings: Any) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value not in (None, "", [], {})}
