"""A verb with its values. Each surface splits its line into words, and this reads them by the verb's row."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Self

from pinard_core.model.errors import UsageError
from pinard_core.model.names import pick
from pinard_core.model.text import clip
from pinard_core.verbs import VERBS, Parameter, Verb

# By a parameter's key, each value that was typed for it.
Typed = Mapping[str, Sequence[str]]


class Surplus(UsageError):
    """Words were left over, so what was typed may be a sentence."""


class Request:
    """Each value is also an attribute, under its parameter's key."""

    def __init__(self, verb: str, /, *arguments: str, text: str = "", **values: Any) -> None:
        """`arguments` are in the row's order, and `text` is for the one that takes free text."""
        self.verb, self.row = verb, VERBS[verb]
        given = dict(zip((each.key for each in self.row.positional), arguments, strict=False))
        given |= {each.key: text for each in self.row.positional if text and each.kind == "text"}
        defaults = {each.key: _value(each, ()) for each in self.row.parameters}
        self.values: dict[str, Any] = defaults | given | values

    @classmethod
    def read(cls, verb: Verb, typed: Typed, extra: str = "", *, in_shell: bool = False) -> Self:
        """Check and convert what was typed. `extra` is what no parameter took."""
        usage = f"Type: {'pinard ' if in_shell else ''}{verb.name} {verb.arguments}".strip()
        if extra.strip():
            raise Surplus(f"I did not expect '{clip(extra.strip(), 40)}'. {usage}")
        values = {each.key: _value(each, typed.get(each.key, ())) for each in verb.parameters}
        for each in verb.parameters:
            given = "".join(typed.get(each.key, ())).strip()
            if given and each.only_for not in ("", values.get("action")):
                raise UsageError(f"The {each.name} is only for `{verb.name} {each.only_for}`.")
            if not given and _is_needed(each, values):
                raise UsageError(f"{_lack(each, typed, in_shell)} {usage}")
        return cls(verb.name, **values)

    def __getattr__(self, key: str) -> Any:
        if key not in self.values:
            raise AttributeError(f"{self.verb} has no parameter {key}")
        return self.values[key]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Request) and (self.verb, self.values) == (other.verb, other.values)

    def __repr__(self) -> str:
        return f"Request({self.verb!r}, {self.values})"

    @property
    def target(self) -> str:
        """What it acts on: a project, a session, an ask or a schedule."""
        words = (each for each in self.row.positional if each.kind == "word" and each.name != "action")
        return next((self.values[each.key] for each in words), "")

    @property
    def option(self) -> str:
        """What it does to that: an ask's option, or an action."""
        return str(self.values.get("option") or self.values.get("action", ""))

    @property
    def text(self) -> str:
        """Its free text, such as a task or a message."""
        return next((self.values[each.key] for each in self.row.positional if each.kind == "text"), "")


def takes(argument: Parameter, typed: Typed) -> bool:
    """Whether an argument is next in line, given those before it."""
    return not typed.get(argument.key) and argument.only_for in ("", "".join(typed.get("action", ())).lower())


def takes_the_rest(verb: Verb, argument: Parameter) -> bool:
    """Whether it is free text, or a session with nothing after it, which words of its title can name."""
    return argument.kind == "text" or (argument.name == "session" and argument == verb.positional[-1])


def issues_of(spawn: Request) -> dict[str, Any]:
    """The command's `issue` and `task`. It has room for one issue, so several are named in the task."""
    if len(spawn.issue) > 1:
        return {"issue": None, "task": " ".join([*(f"#{number}" for number in spawn.issue), spawn.task])}
    return {"issue": spawn.issue[0] if spawn.issue else None, "task": spawn.task}


def _is_needed(parameter: Parameter, values: Mapping[str, Any]) -> bool:
    if parameter.name == "task":
        # An issue is a task.
        return not (values["issue"] or "://" in values["vigne"])
    if parameter.only_for and not parameter.is_option:
        return bool(parameter.only_for == values["action"])
    return parameter.required


def _lack(argument: Parameter, typed: Typed, in_shell: bool) -> str:
    what = "person" if argument.name == "who" else argument.name
    if in_shell and typed.get(argument.key):
        return f"The {what} is empty."
    # A shell takes #12 for a comment.
    hint = " An issue is '#12', in quotes." if in_shell and what == "task" else ""
    return f"The {what} is missing.{hint}"


def _value(parameter: Parameter, typed: Sequence[str]) -> Any:
    """A list takes every value, and may have commas. Otherwise the last one counts."""
    if parameter.is_switch:
        return bool(typed)
    if parameter.kind in ("words", "numbers"):
        words = re.findall(r"[^\s,\"'`“”‘’]+", " ".join(typed))
        return tuple(dict.fromkeys(w if parameter.kind == "words" else _number(parameter, w) for w in words))
    if parameter.kind == "number":
        return _number(parameter, typed[-1]) if typed else parameter.default
    last = typed[-1] if typed else ""
    return pick(parameter.name, last, parameter.choices) if parameter.choices and last else last


def _number(parameter: Parameter, typed: str) -> int:
    # As in #12 for an issue, and !3 for a merge request.
    digits = typed.strip().lstrip("!#")
    if not (digits.isdecimal() and len(digits) < 19 and 1 <= int(digits) <= parameter.most):
        what = f"--{parameter.name}" if parameter.is_option else parameter.name.upper()
        most = f" to {parameter.most}" if len(str(parameter.most)) < 10 else ""
        raise UsageError(f"{what} needs a whole number from 1{most}, not '{clip(typed, 40)}'.")
    return int(digits)
