"""Options that several verbs share."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from pinard_core.config.vignoble import Vignoble

vignoble_option = click.option(
    "--vignoble", type=click.Path(path_type=Path), metavar="FOLDER", help="The folder that holds vignes.yaml."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")


def named_folder(after_verb: Path | None) -> Path | None:
    """The vignoble that was named after the verb, else before it, else in the environment."""
    before_verb = click.get_current_context().find_root().params.get("vignoble")
    named = after_verb or before_verb or os.environ.get("PINARD_VIGNOBLE")
    return Path(named) if named else None


def with_vignoble(verb: Callable[..., None]) -> Callable[..., None]:
    """Add `--vignoble`, and pass the Vignoble as the first argument."""

    @functools.wraps(verb)
    def found(*args: Any, vignoble: Path | None, **kwargs: Any) -> None:
        verb(Vignoble.find(named_folder(vignoble)), *args, **kwargs)

    return vignoble_option(found)
