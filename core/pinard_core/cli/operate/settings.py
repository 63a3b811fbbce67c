"""Verbs that read and change the configuration's files."""

import os
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import click
import yaml

from pinard_core.cli.call import click_command
from pinard_core.cli.fleet import schedules
from pinard_core.cli.operate.check import shown
from pinard_core.cli.operate.trying import missing_tokens, offer_agent, trial_options, unknown_forge, work_out
from pinard_core.client.options import with_vignoble
from pinard_core.client.output import remark, say
from pinard_core.config.document import Document
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import dotted, repository
from pinard_core.config_files.editing import edit
from pinard_core.config_files.loader import load, resolved
from pinard_core.config_files.starter import Settings
from pinard_core.model.errors import ConfigError, Refused
from pinard_core.model.names import check_name
from pinard_core.verbs import VERBS


@click.group()
def add() -> None:
    """Add a vigne or a schedule."""


add.add_command(click_command("schedule", VERBS["schedule"], schedules.schedule, "add"))


@add.command()
@click.argument("name")
@click.option("--path", required=True, metavar="FOLDER", help="The repository's clone on this machine.")
@click.option("--repo", default="", metavar="GROUP/NAME", help="Its name on its forge. By default, origin's.")
@click.option(
    "--scm", default="", metavar="FORGE", help="github, gitlab, gitea or local. By default, origin's."
)
@click.option("--auto-merge", is_flag=True, help="Merge once an approver has approved on the forge.")
@trial_options
@with_vignoble
def vigne(
    vignoble: Vignoble, name: str, path: str, repo: str, scm: str, auto_merge: bool, **trial: Any
) -> None:
    """Add a repository to vignes.yaml, with the set-up and tests that a trial finds, as `init` does."""
    check_name("vigne", name)
    # What was typed starts at this folder, and what is in the file at the vignoble's.
    folder = path if path.startswith("~") else os.path.abspath(path)  # noqa: PTH100
    hosts = repository.configured_hosts(load(vignoble))
    choice = repository.choose(repository.of_folder(folder, hosts), hosts, repo, scm)
    given = {"path": folder, "repo": choice.repo, "scm": choice.scm, "auto_merge": auto_merge}
    settings = {key: value for key, value in given.items() if value}

    def change(top: Any) -> None:
        if dotted.find(top, ["vignes", name]) is not None:
            raise Refused(f"There is already a vigne '{name}'. Change it with `pinard config set`.")
        dotted.put(top, ["vignes", name], settings)
        for key, host in choice.host_setting.items():
            dotted.put(top, [key], host)

    _edit(vignoble, change, f"vignes.{name}")
    say(f"Added {name} to {vignoble.config_file}.")
    if (unused := choice.unused) and unused.scm:
        say(
            f"Its origin is on {unused.host}, and a vignoble has one {unused.scm}_host, here "
            f"{hosts[unused.scm]}. So its work is merged on this machine."
        )
    elif unused:
        say(unknown_forge(unused, name))
    for advice in missing_tokens(vignoble, [choice.scm]):
        say(advice)
    if (added := load(vignoble).vignes[name]).path.is_dir():
        found = work_out(vignoble, added, **trial)
        _edit(vignoble, partial(_put_settings, name, found.settings), f"vignes.{name}.tests")
        offer_agent(vignoble, name, found)


def _put_settings(name: str, settings: Settings, top: Any) -> None:
    for key, value in settings.items():
        dotted.put(top, ["vignes", name, key], {"command": value} if isinstance(value, str) else list(value))


@click.group()
def config() -> None:
    """Read or set a key of vignes.yaml."""


@config.command()
@click.argument("key", metavar="DOT.PATH")
@with_vignoble
def get(vignoble: Vignoble, key: str) -> None:
    """Print a key as the file has it or, if the file leaves it out, the value in use."""
    steps = dotted.steps(key)
    value = dotted.find(shown(Document(vignoble.config_file).data, vignoble), steps)
    if value is None:
        value = dotted.require(shown(load(vignoble).model_dump(mode="json"), vignoble), steps)
    if not isinstance(value, str):
        value = yaml.safe_dump(value, sort_keys=False, allow_unicode=True).removesuffix("...\n")
    say(value.rstrip("\n"))


@config.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("key", metavar="DOT.PATH")
@click.argument("value")
@with_vignoble
def set_(vignoble: Vignoble, key: str, value: str) -> None:
    """Set a key, and keep the rest of the file as it is. A list is written `[a, b]`."""
    _edit(vignoble, lambda top: dotted.put(top, dotted.steps(key), dotted.typed(value)), key)
    say(f"Set {key} in {vignoble.config_file}.")


def _edit(vignoble: Vignoble, change: Callable[[Any], None], key: str) -> None:
    warnings: list[str] = []

    def check(draft: Document) -> None:
        try:
            warnings.extend(resolved(vignoble, draft).warnings)
        except ConfigError as error:
            raise ConfigError(f"Nothing was changed, as the file would be wrong:\n{error}") from None

    edit(vignoble, vignoble.config_file, change, check)
    for warning in warnings:
        if _concerns(warning, key):
            remark(f"Warning: {warning}")


def _concerns(warning: str, key: str) -> bool:
    """Whether it is about that key, one inside it, or the section that holds it."""
    about = re.search(r", line \d+: ([^:\[]+)", warning)
    return about is not None and (f"{about[1]}.".startswith(f"{key}.") or key.startswith(f"{about[1]}."))
