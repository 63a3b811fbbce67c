"""Parses a shell line into its commands, with tree-sitter. Nothing here runs one.

tree-sitter is made for editors, and forgives much that bash reads otherwise. So a line counts as plain only
if each word, redirection and gap in its tree also has a form that the two read alike.
"""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from posixpath import basename
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Language, Node

# The parser cannot be stopped in every part of its recovery from an error, so length is the sure bound.
LONGEST_LINE = 10_000
SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh"})

# Of processor time. Recovering from a syntax error can take quadratic time.
_PARSE_SECONDS = 0.25
_CHUNK_BYTES = 1024

# With a quoted name, so nothing in it expands. Shells differ on lines that merely start with the name.
_HEREDOC = (
    r"""<<[ ]?(?P<quote>['"])(?P<name>\w+)(?P=quote)\n"""
    r"(?P<body>(?:(?![ \t]*(?P=name))[^\n]*+\n)*+)(?P=name)"
)
_QUOTING = re.compile(
    rf'"\$\(cat {_HEREDOC}\n[ \t]*\)"'
    r"""|\\(?P<escaped>.)|'(?P<single>[^']*+)'|"(?P<double>(?:[^"\\]|\\.)*+)\"""",
    re.DOTALL,
)
_EXPANDS_IN_QUOTES = re.compile(r"(?:[^$`\\]|\\.)*+(?:`|\$.)", re.DOTALL)
_SPECIAL = re.compile(r"""[\s;&|<>(){}$`'"\\]""", re.ASCII)
_WILD = re.compile(r"[*?\[]|^~|^=\w")
_HARMLESS_REDIRECT = re.compile(rf"[12]?>&[12]|(?:[12&]?>>?|<)[ ]*/dev/null|{_HEREDOC}")
_SPACE = re.compile(rb"(?:[ \t]++(?:\\\n)?)*+")
_BREAK = re.compile(rb"(?:[ \t]++(?:\\\n)?|\n)*+")

_WORDS = {"command_name", "word", "number", "string", "raw_string", "concatenation", "variable_assignment"}
_REDIRECTS = {"file_redirect", "heredoc_redirect", "herestring_redirect"}
_GROUPS = {"program", "list", "pipeline", "subshell", "redirected_statement"}
_PUNCTUATION = {"&&", "||", "|", "|&", ";", "(", ")", "comment"}
_COMMANDS = {"command", "declaration_command", "unset_command"}

# A command may follow these, after options that only they know.
_WRAPPERS = SHELLS | {
    *("sudo", "doas", "su", "env", "command", "builtin", "exec", "eval", "trap", "busybox", "xargs", "watch"),
    *("nohup", "nice", "ionice", "setsid", "stdbuf", "time", "timeout", "flock", "npx", "bunx", "uvx"),
}
_STARTS_A_COMMAND = {"-exec", "-execdir", "-ok", "-okdir"}
_RUNNERS = {"uv run", "poetry run", "pipenv run", "pdm run", "bundle exec", "pnpm exec", "npm exec"}
_WRAPPER_WORDS = 12
_DEEPEST = 4
_ASSIGNMENT = re.compile(r"\w+=")


class Unreadable(ValueError):
    """The line has a syntax error, or is too long or too deep to parse."""


class Word(NamedTuple):
    # Without its quotes.
    text: str
    # The shell may replace it with file names, or with a home folder.
    is_wild: bool = False


@dataclass(frozen=True)
class Command:
    # As it was written, less any redirection.
    source: str
    words: tuple[Word, ...]

    @property
    def argv(self) -> list[str]:
        return [word.text for word in self.words]


@dataclass(frozen=True)
class PlainLine:
    commands: tuple[Command, ...]
    # Each command runs only if every `cd` before it has succeeded, in the same shell.
    follows_cd: bool


def plain_line(line: str) -> PlainLine | None:
    """The commands of a chain, pipe or list. None if it expands anything, writes a file or does not parse."""
    try:
        root = _parse(line := line.strip(" \t\n"))
    except Unreadable:
        return None
    source = line.encode()
    if root.has_error or (root.start_byte, root.end_byte) != (0, len(source)):
        return None
    commands, follows_cd, pending = [], root.named_child_count == 1, [(root, False)]
    while pending:
        node, piped = pending.pop()
        if node.type == "command":
            if not (command := _plain_command(node, source)):
                return None
            commands.append(command)
            follows_cd &= not (piped and command.argv[0] == "cd")
        elif node.type in _GROUPS and _evenly_spaced(node, source):
            pending += [(child, piped or node.type == "pipeline") for child in reversed(node.children)]
        elif node.type in _PUNCTUATION or _is_harmless_redirect(node, source):
            follows_cd &= node.type not in ("||", ";", "(")
        else:
            return None
    return PlainLine(tuple(commands), follows_cd) if commands else None


def _plain_command(node: "Node", source: bytes) -> Command | None:
    parts = [child for child in node.children if not _is_harmless_redirect(child, source)]
    words = [word for part in parts if part.type in _WORDS and (word := _plain_word(_text(part)))]
    apart = all(before.end_byte < after.start_byte for before, after in pairwise(node.children))
    if not words or len(words) < len(parts) or not (apart and _evenly_spaced(node, source)):
        return None
    return Command(" ".join(map(_text, parts)), tuple(words))


def _plain_word(written: str) -> Word | None:
    bare = _QUOTING.sub("_", written)
    for quoted in _QUOTING.finditer(written):
        if quoted["escaped"] == "\n" or _EXPANDS_IN_QUOTES.match(quoted["double"] or ""):
            return None
    if _SPECIAL.search(bare) or bare.startswith("#"):
        return None
    return Word(_unquoted(written), bool(_WILD.search(bare)))


def _is_harmless_redirect(node: "Node", source: bytes) -> bool:
    ends = b"\n" if node.type == "heredoc_redirect" else b" \t\n;&|)"
    if node.type not in _REDIRECTS or source[node.end_byte : node.end_byte + 1] not in ends:
        return False
    return bool(_HARMLESS_REDIRECT.fullmatch(_text(node)))


def _evenly_spaced(node: "Node", source: bytes) -> bool:
    """Whether all that the parser skipped between the node's children is blank to the shell too."""
    blank = _SPACE if node.type in ("command", "redirected_statement") else _BREAK
    for before, after in pairwise(node.children):
        gap = source[before.end_byte : after.start_byte]
        if not blank.fullmatch(gap) or (after.type == "comment" and not gap):
            return False
    return not node.children or node.children[-1].end_byte == node.end_byte


def commands_in(line: str, depth: int = _DEEPEST) -> Iterator[list[str]]:
    """The words of whatever a line may run, erring towards too many.

    After the last that it can find, it raises `Unreadable` if there may be more.
    """
    if not depth:
        raise Unreadable
    # tree-sitter misreads a backslash at either end of a line.
    root = _parse(line.replace("\\\n", "").replace("\n\\", "\n \\"))
    scripts, inputs, has_shell = [], [], False
    for node in _descendants(root):
        if node.type in _COMMANDS:
            words = [_unquoted(_text(child)) for child in node.children if child.type not in _REDIRECTS]
            for argv in _wrapped(words):
                yield from (argv, [basename(argv[0]), *argv[1:]], _without_git_options(argv))
                has_shell |= basename(argv[0]) in SHELLS and not argv[1:]
                scripts += [argv[0]] if _SPECIAL.search(argv[0]) and argv != words else []
            inputs += words[1:] if words[0] in ("echo", "printf") else []
        elif node.type == "pipeline" or (node.type == "redirected_statement" and _is_simple(node)):
            yield [_text(node)]
        elif node.type in ("heredoc_body", "herestring_redirect"):
            inputs.append(_text(node) if node.type == "heredoc_body" else _unquoted(_text(node)[3:]))
        scripts += _in_backticks(node)
    unreadable = root.has_error
    for script in dict.fromkeys((*scripts, *(inputs if has_shell else ()))):
        try:
            yield from commands_in(script, depth - 1)
        except Unreadable:
            unreadable = True
    if unreadable:
        raise Unreadable


def _wrapped(words: list[str]) -> list[list[str]]:
    """The command, and each ending of it that a wrapper such as `sudo` or `find -exec` may run."""
    first = basename(words[0])
    wraps = first in _WRAPPERS or " ".join([first, *words[1:2]]) in _RUNNERS or _ASSIGNMENT.match(words[0])
    starts = [0, *[at + 1 for at, word in enumerate(words) if word in _STARTS_A_COMMAND][:_WRAPPER_WORDS]]
    spans = [range(start, start + (_WRAPPER_WORDS if wraps or start else 1)) for start in starts]
    return [words[at:] for at in sorted({at for span in spans for at in span}) if at < len(words)]


def _without_git_options(argv: list[str]) -> list[str]:
    at = 1
    while basename(argv[0]) == "git" and at < len(argv) and argv[at].startswith("-"):
        at += 2 if argv[at] in ("-C", "-c") else 1
    return [basename(argv[0]), *argv[at:]]


def _in_backticks(node: "Node") -> list[str]:
    """tree-sitter overlooks those in a heredoc or in `${…}`, and joins two that stand side by side."""
    if node.type == "heredoc_redirect":
        kinds = {child.type: _text(child) for child in node.children if child.type.startswith("heredoc_")}
        text = "" if _SPECIAL.search(kinds.get("heredoc_start", "")) else kinds.get("heredoc_body", "")
    elif node.type == "word" or (node.type == "command_substitution" and node.children[0].type == "`"):
        text = _text(node)
    else:
        return []
    return text.replace("\\`", "").split("`")[1::2]


def _is_simple(redirected: "Node") -> bool:
    return redirected.children[0].type == "command"


def _descendants(root: "Node") -> Iterator["Node"]:
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += node.children


def _unquoted(written: str) -> str:
    def inside(quoted: re.Match[str]) -> str:
        if quoted["double"] is not None:
            return re.sub(r'\\([$`"\\])', r"\1", quoted["double"].replace("\\\n", ""))
        return quoted["escaped"] or quoted["single"] or (quoted["body"] or "").rstrip("\n")

    return _QUOTING.sub(inside, written)


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _parse(line: str) -> "Node":
    if len(line) > LONGEST_LINE or "\0" in line:
        raise Unreadable
    from tree_sitter import Parser

    parser, deadline = Parser(_bash()), time.thread_time() + _PARSE_SECONDS
    try:
        source = line.encode()
        tree = parser.parse(
            lambda start, _: source[start : start + _CHUNK_BYTES],
            progress_callback=lambda *_: time.thread_time() > deadline,
        )
    except ValueError:
        raise Unreadable from None
    return tree.root_node


@cache
def _bash() -> "Language":
    """Loaded on first use, as most workers never parse a command."""
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())
