"""Free text on the command line: one word, several, or `-` for standard input."""

import re
import sys
from collections.abc import Sequence

import click

from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.limits import KB, MESSAGE_BYTES

# No argument can contain this, so it can mark one as text.
_MARK = "\0"
_DASHED_TEXT = re.compile(r"-[^=\s]*\s")


class TakesText(click.Command):
    """Quoted text that starts with a dash, as a Markdown list does, is not an option."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, [_MARK + arg if _DASHED_TEXT.match(arg) else arg for arg in args])


def word_of(word: str) -> str:
    return _decoded(word.removeprefix(_MARK).encode(errors="surrogatepass"))


def text_of(words: Sequence[str]) -> str:
    return _decoded(_standard_input()) if list(words) == ["-"] else " ".join(map(word_of, words))


def _decoded(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeError:
        raise UsageError("That is not UTF-8 text. Convert it, or put the file in the repository.") from None


def _standard_input() -> bytes:
    data = sys.stdin.buffer.read(MESSAGE_BYTES + 1)
    if len(data) > MESSAGE_BYTES:
        raise Refused(
            f"That is over the limit of {MESSAGE_BYTES // KB} KB for a message. Put it in the repository."
        )
    return data
