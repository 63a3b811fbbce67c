"""Options that several verbs share."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import Unavailable, UsageError
from pinard_core.verbs import on_laptop

vignoble_option = click.option(
    "--vignoble", type=click.Path(path_type=Path), metavar="FOLDER", help="The folder that holds vignes.yaml."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")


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
