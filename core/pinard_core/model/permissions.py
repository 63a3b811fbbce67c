"""Which of an agent's requests are allowed, which are refused, and which wait for a person.

A pattern is a command (`npm run *`), or one of `read:PATH`, `edit:PATH`, `fetch:URL` and `tool:NAME`.
`*` is the only wildcard. A relative path is one in the worktree.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from fnmatch import fnmatchcase
from pathlib import PurePath
from typing import Literal, NamedTuple

from pinard_core.model.names import digest
from pinard_core.model.shell import commands_in, simple_words
from pinard_core.model.text import headline

Action = Literal["run", "read", "edit", "fetch", "tool"]

_VIEWING = (
    r"--(stat|shortstat|numstat|name-only|name-status|oneline|graph|decorate|all|cached|staged|check|patch"
    r"|no-patch|no-color|no-merges|reverse|follow|word-diff)|-[psw]|-[nU]?\d+|-n"
    r"|--(format|pretty|max-count|since|until|author|grep|date|unified|diff-filter)=.*"
)
# Options are listed one by one, because git takes abbreviations of those that write files or run programs.
_GIT_OPTIONS = {
    "status": r"-[sb]+|-u(all|no)?|--(short|branch|porcelain|ignored)",
    "diff": _VIEWING,
    "log": _VIEWING,
    "show": _VIEWING,
    "add": r"-[Auv]|--(all|update)",
    "commit": r"-[aqs]+|-[aqs]*m.*|--(all|quiet|signoff|amend|no-edit|allow-empty|message(=.*)?)",
    "rev-parse": r"--(abbrev-ref|short|show-toplevel|verify)",
    "ls-files": r"-[mo]|--(modified|others|exclude-standard)",
}
_TAKES_MESSAGE = re.compile(r"-[aqs]*m|--message")


class Verdict(Enum):
    ALLOW = auto()
    ASK = auto()
    DENY = auto()


class Place(NamedTuple):
    """An absolute path as the agent named it, and where that leads once links and `..` are followed."""

    named: PurePath
    real: PurePath


@dataclass(frozen=True)
class Request:
    action: Action
    title: str = ""
    # The command, the URL or the tool's name. Empty if the agent did not say.
    subject: str = ""
    # The files that it reads or edits, or the folder that a command is to run in.
    places: tuple[Place, ...] = ()
    # The whole command, diff or input.
    detail: str = ""
    is_diff: bool = False
    # It is one of the MCP tools that Pinard gave the agent.
    is_own_tool: bool = False

    @property
    def key(self) -> str:
        """The same files, or else exactly the same call."""
        paths = sorted(str(place.real) for place in self.places)
        by_path = paths and self.action in ("read", "edit")
        return digest(repr((self.action, paths, "" if by_path else (self.subject, self.detail))))


@dataclass(frozen=True)
class Policy:
    """Its folders are real paths."""

    mode: Literal["ask", "auto-edit", "auto"]
    worktree: PurePath
    attachments: PurePath
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    settings_paths: tuple[str, ...] = ()
    test_command: str = ""
    # The names under which the agent runs the `pinard` that its worker wrote.
    own_programs: tuple[str, ...] = ()


def judge(policy: Policy, request: Request) -> Verdict:
    if _any_match(policy.deny, request.action, _suspects(policy, request)):
        return Verdict.DENY
    return Verdict.ALLOW if policy.mode == "auto" or _allowed(policy, request) else Verdict.ASK


def common_key(policy: Policy, request: Request) -> str:
    """Like `Request.key`, with paths as from the worktree, so that sessions can be compared."""
    paths = sorted(_spellings(policy, place.real)[0] for place in request.places)
    if request.action == "run" and request.subject:
        return digest(repr(("run", [path for path in paths if path != "."], request.subject)))
    by_path = paths and request.action in ("read", "edit")
    return digest(repr((request.action, paths, "" if by_path else (request.subject, request.detail))))


def deed(policy: Policy, request: Request) -> str:
    """Ends the sentence "The agent wants to …"."""
    if request.action == "run":
        return "run a command"
    if request.action in ("read", "edit") and request.places:
        names = ", ".join(_spellings(policy, place.real)[0] for place in request.places)
        return f"{request.action} {headline(names, 200)}"
    if request.action == "fetch" and request.subject:
        return f"fetch {headline(request.subject, 200)}"
    return f"use {headline(request.title or request.subject) or 'a tool'}"


def _suspects(policy: Policy, request: Request) -> list[str]:
    """All that a deny pattern is tried on."""
    if request.action == "run":
        line = request.subject or request.title
        return [line.strip(), *commands_in(line)]
    if request.action in ("read", "edit"):
        return [name for place in request.places for path in place for name in _spellings(policy, path)]
    return [request.subject, request.title]


def _allowed(policy: Policy, request: Request) -> bool:
    if request.is_own_tool:
        return True
    if request.action == "run":
        at_home = all(place.real.is_relative_to(policy.worktree) for place in request.places)
        return at_home and _may_run(policy, request.subject.strip())
    if request.action in ("read", "edit"):
        places = request.places
        return bool(places) and all(_may_touch(policy, request.action, place) for place in places)
    return bool(request.subject) and _any_match(policy.allow, request.action, [request.subject])


def _may_run(policy: Policy, command: str) -> bool:
    routine = policy.mode == "auto-edit"
    if routine and command and command == policy.test_command.strip():
        return True
    if not (words := simple_words(command)):
        return False
    if words[0] in policy.own_programs and words[1:2] == ["report"]:
        return True
    return (routine and _routine_git(words)) or _any_match(policy.allow, "run", [command, " ".join(words)])


def _routine_git(words: list[str]) -> bool:
    words = [word for word in words if word != "--no-pager"]
    if len(words) < 2 or words[0] != "git" or words[1] not in _GIT_OPTIONS:
        return False
    rest = iter(words[2:])
    for word in rest:
        if word.startswith("-") and word != "--":
            if not re.fullmatch(_GIT_OPTIONS[words[1]], word, re.DOTALL):
                return False
            if _TAKES_MESSAGE.fullmatch(word):
                next(rest, None)
        elif word.startswith(("/", "~")) or ".." in word.split("/"):
            return False
    return True


def _may_touch(policy: Policy, action: Action, place: Place) -> bool:
    if action == "read" and place.real.is_relative_to(policy.attachments):
        return True
    if action == "edit" and any(_protected(policy, path) for path in place):
        return False
    if policy.mode == "auto-edit" and place.real.is_relative_to(policy.worktree):
        return True
    return _any_match(policy.allow, action, _spellings(policy, place.real))


def _protected(policy: Policy, path: PurePath) -> bool:
    # Some file systems ignore case, and an agent may read settings from any folder that it works in.
    name = f"/{_spellings(policy, path)[0]}/".casefold()
    return any(f"/{guarded.strip('/')}/".casefold() in name for guarded in (".git", *policy.settings_paths))


def _spellings(policy: Policy, path: PurePath) -> list[str]:
    inside = [str(path.relative_to(policy.worktree))] if path.is_relative_to(policy.worktree) else []
    return [*inside, str(path)]


def _any_match(patterns: Iterable[str], action: Action, texts: list[str]) -> bool:
    globs = [glob for kind, glob in map(_parse, patterns) if kind == action]
    return any(_matches(glob, action, text) for glob in globs for text in texts)


def _parse(pattern: str) -> tuple[str, str]:
    kind, colon, rest = pattern.strip().partition(":")
    if colon and kind in ("run", "read", "edit", "fetch", "tool"):
        return kind, rest.strip()
    return "run", pattern.strip()


def _matches(glob: str, action: Action, text: str) -> bool:
    if action in ("read", "edit") and glob.startswith("/") != text.startswith("/"):
        return False
    glob = re.sub(r"[\[?]", r"[\g<0>]", glob)
    # `make *` covers a bare `make` too.
    return fnmatchcase(text, glob) or (action == "run" and fnmatchcase(text, glob.removesuffix(" *")))
