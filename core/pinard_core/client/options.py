"""Options and free text that several verbs share."""

import functools
import os
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import Refused, Unavailable, UsageError
from pinard_core.model.limits import KB, MESSAGE_BYTES
from pinard_core.verbs import on_laptop

vignoble_option = click.option(
    "--vignoble", type=click.Path(path_type=Path), metavar="FOLDER", help="The folder that holds vignes.yaml."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")

# No argument can contain this, so it can mark one as text.
_MARK = "\0"
_DASHED_TEXT = re.compile(r"-[^=\s]*\s")


def refusing(*flags: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Refuse flags that only the Go tool has. To ignore one would do something other than what was asked."""

    def refuse(_context: click.Context, option: click.Parameter, value: str | None) -> None:
        if value is not None:
            raise UsageError(
                f"{option.opts[0]} is a flag of the Go tool that has no match here. Leave it out."
            )

    def decorate(verb: Callable[..., None]) -> Callable[..., None]:
        for flag in flags:
            verb = click.option(
                flag,
                is_flag=False,
                flag_value="",
                default=None,
                hidden=True,
                expose_value=False,
                callback=refuse,
            )(verb)
        return verb

    return decorate


def named_folder(after_verb: Path | None) -> Path | None:
    """The vignoble that was named after the verb, else before it, else in the environment."""
    before_verb = click.get_current_context().find_root().params.get("vignoble")
    named = after_verb or before_verb or os.environ.get("PINARD_VIGNOBLE")
    return Path(named) if named else None


def _verb() -> str:
    """The running verb, by its own name, however it was typed."""
    context = click.get_current_context()
    while context.parent and context.parent.parent:
        context = context.parent
    return context.command.name or ""


def with_vignoble(verb: Callable[..., None]) -> Callable[..., None]:
    """Add `--vignoble`, and pass the Vignoble as the first argument."""

    @functools.wraps(verb)
    def found(*args: Any, vignoble: Path | None, **kwargs: Any) -> None:
        chosen, name = Vignoble.find(named_folder(vignoble)), _verb()
        if chosen.joined and not on_laptop(name):
            raise chosen.needs_the_server(f"`pinard {name}`")
        try:
            verb(chosen, *args, **kwargs)
        except Unavailable as error:
            from pinard_core.system import disk_space

            # A bus on a full disk only falls silent.
            if type(error) is Unavailable and (lack := disk_space.lack(chosen.state)):
                raise Unavailable(f"{error} {lack}") from error
            raise

    return vignoble_option(found)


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
