"""Reading a shell command well enough to judge it. Nothing here runs one."""

import re
import shlex
from collections.abc import Iterator
from posixpath import basename

# Plain characters, escapes, and quotes that hold no expansion. `#` matters only at the start of a word.
_SIMPLE = re.compile(r"""(?:[^;&|<>(){}$`'"\\\n\r#]|(?<=\S)\#|\\[^\n]|'[^']*+'|"(?:[^"$`\\]|\\.)*+")*+""")
_QUOTED_OR_BREAK = re.compile(r"""\\.|'[^']*+'|"(?:[^"\\]|\\.)*+"|([;&|(){}`\n])""", re.DOTALL)
_SUBSTITUTION = re.compile(r"\$\(([^()]*)|`([^`]*)`")
_ASSIGNMENT = re.compile(r"\w+=")
SHELLS = frozenset({"sh", "bash", "zsh", "dash"})
_WRAPPERS = SHELLS | {
    *("sudo", "env", "command", "exec", "eval", "nohup", "nice", "time", "timeout", "xargs"),
    *("if", "then", "elif", "else", "while", "until", "do", "!"),
}
_WRAPPER_WORDS = 12


def simple_words(command: str) -> list[str] | None:
    """The words of one plain command. None if it chains, pipes, redirects or expands anything."""
    return shlex.split(command) if _SIMPLE.fullmatch(command.strip()) else None


def commands_in(line: str, depth: int = 3) -> Iterator[str]:
    """Whatever a line may run, erring towards too many."""
    for piece in _pieces(line):
        words = _words(piece)
        wrapped = bool(words) and (basename(words[0]) in _WRAPPERS or bool(_ASSIGNMENT.match(words[0])))
        for start, word in enumerate(words[: _WRAPPER_WORDS if wrapped else 1]):
            for program in {word, basename(word)}:
                yield " ".join([program, *words[start + 1 :]])
            if start and depth:
                yield from commands_in(word, depth - 1)
    if depth:
        for match in _SUBSTITUTION.finditer(line):
            yield from commands_in(match[1] or match[2] or "", depth - 1)


def _pieces(line: str) -> Iterator[str]:
    start = 0
    for match in _QUOTED_OR_BREAK.finditer(line):
        if match[1]:
            yield line[start : match.start()]
            start = match.end()
    yield line[start:]


def _words(piece: str) -> list[str]:
    try:
        return shlex.split(piece)
    except ValueError:
        return piece.split()
