"""What Pinard knows of common programs: which only read, which are routine git, and which run a project.

Options are listed one by one, because many a reading program has one that writes a file, runs a program or
follows links. An option that is not listed makes the command unknown.
"""

import getopt
import re
import shlex
from collections.abc import Sequence
from posixpath import basename
from typing import NamedTuple

_DIGITS = "0123456789"
_LONGEST_PATTERN = 50


class _Options(NamedTuple):
    """As getopt takes them. No option's value is a file."""

    short: str
    long: str = ""


_SEARCHING = (
    "ignore-case line-number count files-with-matches only-matching invert-match word-regexp fixed-strings "
    "quiet no-filename with-filename regexp= max-count= context= after-context= before-context="
)
_READERS = {
    "cat": _Options("AbEnsTv"),
    "cut": _Options("b:c:d:f:s"),
    "du": _Options("achkmsd:", "max-depth="),
    "grep": _Options(
        f"acEFHhIiLlnoPqrsvwxA:B:C:e:m:{_DIGITS}",
        f"{_SEARCHING} recursive extended-regexp include= exclude= exclude-dir=",
    ),
    "head": _Options(f"qvc:n:{_DIGITS}", "lines= bytes="),
    "ls": _Options("1AaCdFghilnpRrSst", "all"),
    "nl": _Options("b:w:"),
    "pwd": _Options("LP"),
    "rg": _Options(
        "acFHIilNnoPqSsUuvwxA:B:C:e:g:M:m:T:t:",
        f"{_SEARCHING} files hidden no-heading no-ignore smart-case multiline glob= type= color= max-depth=",
    ),
    "sed": _Options("nE"),
    "sort": _Options("bfhnruVk:t:"),
    "stat": _Options("c:"),
    "tail": _Options(f"qvc:n:{_DIGITS}", "lines= bytes="),
    "tree": _Options("adFfI:L:P:"),
    "uniq": _Options("cdiu"),
    "wc": _Options("clmw"),
}
_SED_ADDRESS = r"(?:\d+|\$|/[^/\\\[\n]*/)"
_SED_PRINTS = re.compile(rf"(?:{_SED_ADDRESS}(?:,(?:{_SED_ADDRESS}|\+\d+))?p(?:; ?|\Z))+")
_FIND_FLAGS = {"!", "(", ")", "-a", "-and", "-o", "-or", "-not", "-empty", "-prune", "-print", "-print0"}
_FIND_TESTS = re.compile(r"-(i?name|i?path|i?regex|type|m(ax|in)depth|size|mtime|mmin)")

_VIEWING = (
    r"--(stat|shortstat|numstat|name-only|name-status|oneline|graph|decorate|all|cached|staged|check|patch"
    r"|no-patch|no-color|no-merges|reverse|follow|word-diff|no-ext-diff)|-[psw]|-[nU]?\d+|-n|-[SG].*"
    r"|--(format|pretty|max-count|since|until|author|grep|date|unified|diff-filter)=.*"
)
_GIT_OPTIONS = {
    "status": r"-[sb]+|-u(all|no)?|--(short|branch|porcelain|ignored)",
    "diff": _VIEWING,
    "log": _VIEWING,
    "show": _VIEWING,
    "blame": r"-[sw]|-L.*",
    "branch": r"-[arv]+|--(all|list|show-current)",
    "grep": r"-[cEFilnw]+|-[ABC]\d*",
    "rev-parse": r"--(abbrev-ref|short|show-toplevel|verify)",
    "merge-base": r"--is-ancestor",
    "ls-files": r"-[mo]|--(modified|others|exclude-standard)",
    "ls-tree": r"-r|--name-only",
    "add": r"-[Auv]|--(all|update)",
    "commit": r"-[aqs]+|-[aqs]*m.*|--(all|quiet|signoff|amend|no-edit|allow-empty|message(=.*)?)",
}
_TAKES_MESSAGE = re.compile(r"-[aqs]*m|--message")
_INDEX_HOOKS = frozenset({"post-index-change"})
_COMMIT_HOOKS = _INDEX_HOOKS | {
    *("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "post-rewrite"),
    *("reference-transaction", "pre-auto-gc"),
}

_JOB = r"(?:test|build|check|lint|format|fmt|typecheck)"
_TOOL = (
    r"(?:pytest|unittest|tox|nox|mypy|pyright|ruff|black|flake8|pylint|isort"
    r"|jest|vitest|mocha|eslint|prettier|tsc|rspec|rubocop|phpunit|ctest|golangci-lint)"
)
_PROJECT_COMMAND = re.compile(
    rf"(?:(?:uv|poetry|pdm|pipenv) run |(?:bundle|pnpm) exec |npx |pnpm |yarn )?(?:python[\d.]* -m )?{_TOOL} "
    rf"|(?:npm|pnpm|yarn|bun) (?:run \w[\w:.-]*|{_JOB}) "
    rf"|(?:cargo|go|make|just|mvnw?|gradlew?|dotnet|mix|swift|deno|bazel) (?:{_JOB}|clippy|vet|verify) "
    r"|git commit "
)


class Reading(NamedTuple):
    # The files and folders that it names.
    paths: Sequence[str]
    # It shows what is in the files under a folder.
    searches: bool = False


class GitCommand(NamedTuple):
    # From `-C`.
    folder: str
    paths: Sequence[str]
    # Those that git would run for it.
    hooks: frozenset[str]
    commits: bool
    # It changes the index or the history.
    writes: bool


def reading(argv: list[str]) -> Reading | None:
    """What a command reads. None unless reading is all that it can do."""
    program, *words = argv
    if program == "find":
        return _find(words)
    if not (options := _READERS.get(program)):
        return None
    long = options.long.split()
    try:
        given, operands = getopt.gnu_getopt(words, options.short, long)
        # BSD's programs take every word after the first operand for a file.
        _, paths = getopt.getopt(words, options.short, long)
    except getopt.GetoptError:
        return None
    names = {name for name, _ in given}
    written = {word.partition("=")[0] for word in words}
    # An abbreviation may be the whole name of an option that is not listed.
    if any(word.startswith("--") and word not in (*names, *operands, "--") for word in written):
        return None
    match program:
        case "sed" if "-n" in names and operands and _SED_PRINTS.fullmatch(operands[0]):
            return Reading(paths[1:])
        case "sed":
            return None
        case "grep" | "rg":
            has_pattern = names.isdisjoint({"-e", "--regexp", "--files"})
            return Reading(paths[has_pattern:], program == "rg" or bool(names & {"-r", "--recursive"}))
        # Its second operand is written to.
        case "uniq" if len(paths) > 1:
            return None
    return Reading(paths)


def _find(words: list[str]) -> Reading | None:
    paths, rest = [], iter(words)
    for word in rest:
        if _FIND_TESTS.fullmatch(word):
            next(rest, None)
        elif not word.startswith("-"):
            paths.append(word)
        elif word not in _FIND_FLAGS:
            return None
    return Reading(paths)


def routine_git(argv: list[str]) -> GitCommand | None:
    """A git command that views, adds or commits, with its usual options. None for any other."""
    folder, words = ".", [word for word in argv if word != "--no-pager"]
    if words[1:2] == ["-C"] and words[2:]:
        folder, words = words[2], [words[0], *words[3:]]
    if len(words) < 2 or words[0] != "git" or (verb := words[1]) not in _GIT_OPTIONS:
        return None
    paths, rest = [], iter(words[2:])
    for word in rest:
        if word in ("-", "--") or not word.startswith("-"):
            paths.append(word)
        elif not re.fullmatch(_GIT_OPTIONS[verb], word, re.DOTALL):
            return None
        elif verb == "commit" and _TAKES_MESSAGE.fullmatch(word):
            next(rest, None)
    if verb == "branch" and paths:
        return None
    hooks = _COMMIT_HOOKS if verb == "commit" else _INDEX_HOOKS
    return GitCommand(folder, paths, hooks, commits=verb == "commit", writes=verb in ("add", "commit"))


def pattern_for(argv: list[str]) -> str:
    """The pattern that Always allow may offer, such as `pytest *`. Empty for most commands.

    Only a project's test, build and lint commands have one. To allow one of those once is already to trust
    the project's code, so other arguments add little. That is not so of `rm`, or of an interpreter.
    """
    if not (known := _PROJECT_COMMAND.match(shlex.join([basename(argv[0]), *argv[1:6]]) + " ")):
        return ""
    start = shlex.join(argv[: len(known[0].split())])
    return f"{start} *" if len(start) <= _LONGEST_PATTERN and {"'", "="}.isdisjoint(start) else ""
