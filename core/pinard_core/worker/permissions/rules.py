"""Which of an agent's requests are allowed, which are refused, and which wait for a person.

A pattern is a command (`npm run *`), or one of `read:PATH`, `edit:PATH`, `fetch:URL` and `tool:NAME`.
`*` is the only wildcard. A relative path is one in the worktree.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto
from fnmatch import fnmatchcase
from pathlib import PurePath
from typing import Literal, NamedTuple, Protocol

from pinard_core.model.names import digest
from pinard_core.model.text import headline
from pinard_core.worker.permissions.known_commands import pattern_for, reading, routine_git
from pinard_core.worker.permissions.shell import Command, Unreadable, Word, commands_in, plain_line

Action = Literal["run", "read", "edit", "fetch", "tool"]
# The last two are the defaults, where `permissions` is not set.
Mode = Literal["ask", "auto-edit", "auto", "confined", "unconfined"]

# Beside other commands these only label output, or end a chain well.
_FILLERS = ("echo", "true")
_MOST_COMMANDS = 50
_MOST_FOLDERS = 8


class Verdict(Enum):
    ALLOW = auto()
    ASK = auto()
    DENY = auto()


class Place(NamedTuple):
    """An absolute path as the agent named it, and where that leads once links and `..` are followed."""

    named: PurePath
    real: PurePath


class Files(Protocol):
    """What a judgement needs to know of the disk. Each `folder` is one that a command would run in."""

    def place(self, folder: PurePath, path: str) -> Place: ...

    def expand(self, folder: PurePath, pattern: str) -> list[str] | None:
        """The files that a shell's wildcards match. None if that cannot be told."""

    def is_project_program(self, name: str) -> bool:
        """Whether the agent's PATH finds it in the worktree."""

    def may_run_hooks(self, folder: PurePath, hooks: frozenset[str]) -> bool:
        """Whether git would run one of these there, or anything else that the agent may have written."""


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
    # A tool's name, in a form that no arguments change. Empty if the agent gives none.
    tool: str = ""
    # The tool is part of the agent, and acts on nothing but the conversation and the files.
    is_built_in: bool = False

    @property
    def key(self) -> str:
        """What a grant covers: the same files, or else exactly the same call."""
        paths = sorted(str(place.real) for place in self.places)
        by_path = paths and self.action in ("read", "edit")
        return digest(repr((self.action, paths, "" if by_path else (self.subject, self.detail))))


@dataclass(frozen=True)
class Policy:
    """One session's rules. Its folders are real paths."""

    mode: Mode
    worktree: PurePath
    attachments: PurePath
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    settings_paths: tuple[str, ...] = ()
    test_command: str = ""
    # The names under which the agent runs the `pinard` that its worker wrote.
    own_programs: tuple[str, ...] = ()
    # All but reading is refused, whatever the mode and `allow` say.
    reads_only: bool = False


class Judgement(NamedTuple):
    verdict: Verdict
    # With ASK: patterns that together cover all that asks, if Always allow may offer such.
    patterns: tuple[str, ...] = ()


def judge(policy: Policy, request: Request, files: Files) -> Judgement:
    if policy.reads_only:
        return Judgement(Verdict.ALLOW if _only_reads(policy, request, files) else Verdict.DENY)
    if verdict := against_deny(policy, request, files):
        return Judgement(verdict)
    harmless = request.action != "tool" or request.is_built_in
    if request.is_own_tool or policy.mode == "auto" or (policy.mode == "confined" and harmless):
        return Judgement(Verdict.ALLOW)
    if request.action == "run":
        return _judge_line(policy, request, files)
    if _allowed(policy, request):
        return Judgement(Verdict.ALLOW)
    return Judgement(Verdict.ASK, (f"tool:{request.tool}",) if request.tool else ())


def _only_reads(policy: Policy, request: Request, files: Files) -> bool:
    """Whether it looks at the worktree or the attachments, or calls Pinard, and `deny` does not refuse it."""
    policy = replace(policy, mode="unconfined", allow=())
    if against_deny(policy, request, files):
        return False
    if request.action == "run":
        return _judge_line(policy, request, files).verdict is Verdict.ALLOW
    if request.action == "read" or request.is_built_in:
        return bool(request.places) and all(_may_read(policy, place) for place in request.places)
    return request.is_own_tool


def against_deny(policy: Policy, request: Request, files: Files) -> Verdict | None:
    """DENY if a `deny` pattern matches, and ASK if one may match a command that cannot be parsed."""
    if request.action in ("read", "edit"):
        denied = any(_is_denied(policy, request.action, place) for place in request.places)
    elif request.action != "run":
        denied = _any_match(policy.deny, request.action, [request.subject, request.title, request.tool])
    else:
        return _line_against_deny(policy, request, files)
    return Verdict.DENY if denied else None


def common_key(policy: Policy, request: Request) -> str:
    """Like `Request.key`, with paths as from the worktree, so that sessions can be compared."""
    paths = sorted(_spellings(policy, place.real)[0] for place in request.places)
    if request.action == "run" and request.subject:
        return digest(repr(("run", [path for path in paths if path != "."], request.subject)))
    by_path = paths and request.action in ("read", "edit")
    return digest(repr((request.action, paths, "" if by_path else (request.subject, request.detail))))


def describe(policy: Policy, request: Request) -> str:
    """The request in a few words, which end the sentence "The agent wants to …"."""
    if request.action == "run":
        return "run a command"
    if request.action in ("read", "edit") and request.places:
        names = ", ".join(_spellings(policy, place.real)[0] for place in request.places)
        return f"{request.action} {headline(names, 200)}"
    if request.action == "fetch" and request.subject:
        return f"fetch {headline(request.subject, 200)}"
    return f"use {headline(request.title or request.subject) or 'a tool'}"


def _line_against_deny(policy: Policy, request: Request, files: Files) -> Verdict | None:
    line, globs = request.subject or request.title, _globs(policy.deny, "run")
    guards_files = bool(_globs(policy.deny, "read"))
    if not globs and not guards_files:
        return None
    if _any_match(policy.deny, "run", [line.strip()]):
        return Verdict.DENY
    folder = request.places[0].named if request.places else policy.worktree
    try:
        for argv in commands_in(line):
            paths = read.paths if guards_files and (read := reading(argv)) else ()
            if any(_matches(glob, "run", " ".join(argv)) for glob in globs) or any(
                _is_denied(policy, "read", files.place(folder, path)) for path in paths
            ):
                return Verdict.DENY
    except Unreadable:
        if any(_may_mention(line, glob) for glob in globs):
            return Verdict.ASK
    return None


def _may_mention(line: str, glob: str) -> bool:
    """Whether the line has each whole word of the pattern."""
    return set(re.findall(r"(?<![\w*])\w++(?!\*)", glob)) <= set(re.findall(r"\w+", line))


def _is_denied(policy: Policy, action: Action, place: Place) -> bool:
    return _any_match(policy.deny, action, [name for path in place for name in _spellings(policy, path)])


def _allowed(policy: Policy, request: Request) -> bool:
    if request.action in ("read", "edit"):
        places = request.places
        return bool(places) and all(_may_touch(policy, request.action, place) for place in places)
    return _any_match(policy.allow, request.action, list(filter(None, (request.subject, request.tool))))


def _judge_line(policy: Policy, request: Request, files: Files) -> Judgement:
    """A line passes when each of its commands does."""
    if not all(place.real.is_relative_to(policy.worktree) for place in request.places):
        return Judgement(Verdict.ASK)
    if _is_test_command(policy, request.subject.strip()):
        return Judgement(Verdict.ALLOW)
    if not (line := plain_line(request.subject)) or len(line.commands) > _MOST_COMMANDS:
        return Judgement(Verdict.ASK)
    commands = [command for command in line.commands if not _is_filler(policy, command)] or line.commands
    # Where the next command may run, and whether an earlier one may have planted a hook.
    folders, tampered = {place.named for place in request.places} or {policy.worktree}, False
    patterns: list[str] = []
    for command in commands:
        if command.argv[0] == "cd":
            entered = {_entered(policy, command, folder, files) for folder in folders}
            if None in entered or len(folders) > _MOST_FOLDERS:
                return Judgement(Verdict.ASK)
            folders = {*filter(None, entered), *(() if line.follows_cd else folders)}
        if all(_is_routine(policy, command, folder, files, tampered=tampered) for folder in folders):
            continue
        pattern = pattern_for(command.argv)
        # A command that has a pattern runs the project's code already, so a hook would gain it nothing.
        tampered |= not pattern
        if not _is_listed(policy, command):
            if not pattern:
                return Judgement(Verdict.ASK)
            patterns.append(pattern)
    return Judgement(Verdict.ASK if patterns else Verdict.ALLOW, tuple(dict.fromkeys(patterns)))


def _is_test_command(policy: Policy, command: str) -> bool:
    return policy.mode == "auto-edit" and bool(command) and command == policy.test_command.strip()


def _is_listed(policy: Policy, command: Command) -> bool:
    spellings = [command.source, " ".join(command.argv)]
    return _is_test_command(policy, command.source) or _any_match(policy.allow, "run", spellings)


def _is_filler(policy: Policy, command: Command) -> bool:
    return policy.mode != "ask" and command.argv[0] in _FILLERS and not any(w.is_wild for w in command.words)


def _entered(policy: Policy, cd: Command, folder: PurePath, files: Files) -> PurePath | None:
    """Where a `cd` leads, if that is surely in the worktree."""
    match cd.words:
        case [_, Word(text=path, is_wild=False)] if not path.startswith(("-", "+")):
            place = files.place(folder, path)
            # The shell takes `..` by name, and falls back on where the links lead.
            agree = place.real == files.place(place.named, ".").real
            return place.named if agree and place.real.is_relative_to(policy.worktree) else None
    return None


def _is_routine(policy: Policy, command: Command, folder: PurePath, files: Files, *, tampered: bool) -> bool:
    """Whether it is a report to Pinard, a `cd`, a look at the worktree, or git's daily work."""
    program = command.argv[0]
    if program in policy.own_programs and command.argv[1:2] == ["report"]:
        return True
    if policy.mode == "ask" or not (argv := _expanded(policy, command, folder, files)):
        return False
    if read := reading(argv):
        # A search would show the files that `deny` guards.
        guarded = read.searches and _globs(policy.deny, "read")
        readable = all(_may_read(policy, files.place(folder, path)) for path in read.paths)
        return readable and not guarded and not files.is_project_program(program)
    if git := routine_git(argv):
        if git.writes and policy.reads_only:
            return False
        start = files.place(folder, git.folder)
        places = [start, *(files.place(start.real, path) for path in git.paths)]
        if not all(place.real.is_relative_to(policy.worktree) for place in places):
            return False
        if policy.mode == "auto-edit":
            return True
        return not (git.commits and tampered) and not files.may_run_hooks(start.real, git.hooks)
    return program == "cd"


def _expanded(policy: Policy, command: Command, folder: PurePath, files: Files) -> list[str] | None:
    """Its words as the program will get them, if all that their wildcards match is in the worktree."""
    argv = []
    for word in command.words:
        found = files.expand(folder, word.text) if word.is_wild else []
        if found is None or not all(
            files.place(folder, path).real.is_relative_to(policy.worktree) for path in found
        ):
            return None
        argv += found or [word.text]
    return argv


def _may_read(policy: Policy, place: Place) -> bool:
    return _may_touch(policy, "read", place) and not _is_denied(policy, "read", place)


def _may_touch(policy: Policy, action: Action, place: Place) -> bool:
    if action == "read" and place.real.is_relative_to(policy.attachments):
        return True
    if action == "edit" and any(_protected(policy, path) for path in place):
        return False
    if policy.mode != "ask" and place.real.is_relative_to(policy.worktree):
        return True
    return _any_match(policy.allow, action, _spellings(policy, place.real))


def _protected(policy: Policy, path: PurePath) -> bool:
    # With a HEAD in it, git takes a folder for a repository, and runs what its `config` names.
    if path.name.upper() == "HEAD":
        return True
    # Some file systems ignore case, and an agent may read settings from any folder that it works in.
    name = f"/{_spellings(policy, path)[0]}/".casefold()
    return any(f"/{guarded.strip('/')}/".casefold() in name for guarded in (".git", *policy.settings_paths))


def _spellings(policy: Policy, path: PurePath) -> list[str]:
    inside = [str(path.relative_to(policy.worktree))] if path.is_relative_to(policy.worktree) else []
    return [*inside, str(path)]


def _any_match(patterns: Iterable[str], action: Action, texts: list[str]) -> bool:
    return any(_matches(glob, action, text) for glob in _globs(patterns, action) for text in texts)


def _globs(patterns: Iterable[str], action: Action) -> list[str]:
    return [glob for kind, glob in map(_parse, patterns) if kind == action]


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
