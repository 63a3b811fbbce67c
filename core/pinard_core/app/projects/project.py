"""What detection reads, and what it gives back. No I/O."""

import configparser
import json
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

CI_FILES = (".github/workflows/*.y*ml", ".gitlab-ci.yml", ".circleci/config.yml", ".travis.yml")


@dataclass(frozen=True)
class Candidate:
    """One way to set a project up, and the test commands to try after it, best first."""

    post_create: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()


@dataclass
class Project:
    # Every file's path from the top, and the text of those that detection reads.
    names: frozenset[str]
    texts: Mapping[str, str]
    # The programs that this machine has.
    tools: frozenset[str]
    # For the person: a tool that is missing, or a file that could not be parsed.
    notes: list[str] = field(default_factory=list)

    def matching(self, *patterns: str) -> list[str]:
        """The files that match, in the order of the patterns. A `*` also matches slashes."""
        found = (sorted(name for name in self.names if fnmatchcase(name, one)) for one in patterns)
        return list(dict.fromkeys(name for names in found for name in names))

    def text(self, *patterns: str) -> str:
        wanted = (text for name, text in self.texts.items() if any(fnmatchcase(name, p) for p in patterns))
        return "\n".join("\n".join(text.removeprefix("\ufeff").splitlines()) for text in wanted)

    def data(self, name: str, *keys: str) -> dict[str, Any]:
        """The table under those keys of a TOML, JSON or INI file. Empty if there is none."""
        try:
            return table(_parsed(name, self.text(name)), *keys) if name in self.texts else {}
        except (ValueError, RecursionError, configparser.Error) as error:
            self.note(f"{name} could not be read, so it was left out: {str(error).splitlines()[0]}")
            return {}

    def needs(self, tool: str, why: str) -> bool:
        """Whether the machine has the tool. If not, that is noted."""
        if tool not in self.tools:
            self.note(f"`{tool}` is not installed, {why}.")
        return tool in self.tools

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


def table(value: object, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def strings(value: object) -> list[str]:
    """A TOML list, or an INI value with an item on each line."""
    if isinstance(value, str):
        value = value.splitlines()
    items = value if isinstance(value, list) else []
    return [text for item in items if isinstance(item, str) and (text := re.sub(r"\s#.*", "", item).strip())]


def _parsed(name: str, text: str) -> object:
    if name.endswith(".toml"):
        return tomllib.loads(text)
    if name.endswith(".json"):
        return json.loads(text)
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return {section: dict(parser[section]) for section in parser.sections()}
