"""`pinard init`."""

import os
import re
import shlex
from pathlib import Path
from typing import Any

import click

from pinard_core.cli.operate.trying import missing_tokens, offer_agent, trial_options, unknown_forge, work_out
from pinard_core.client.options import named_folder, refusing, vignoble_option
from pinard_core.client.output import remark, say
from pinard_core.config.document import Document
from pinard_core.config.env_file import store_variables
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.loader import Loaded, load_with_warnings, resolved
from pinard_core.config_files.repository import inspect, read
from pinard_core.config_files.starter import empty_starter, starter
from pinard_core.features.importing.orchestrator.conversion import convert
from pinard_core.model.errors import ConfigError, Refused, UsageError
from pinard_core.model.names import check_name, slug
from pinard_core.model.text import plural
from pinard_core.plugins.installed_agents import installed
from pinard_core.system.files import sync_path

_PRIVATE = ("/.state/", "/logs/", "/.env")
_DIFFERENCES = """\
Agents run confined where this machine can confine them, and elsewhere ask before they run most commands.
Issues and review comments wait for someone to accept them until their authors are under `people`."""


@click.command()
@click.argument("repository", default="")
@click.option("--gitlab-host", default="", metavar="HOST", help="The GitLab server.")
@click.option("--gitlab-group", default="", metavar="GROUP", help="Written to the file, and not used.")
@click.option("--path", type=click.Path(path_type=Path), metavar="FOLDER", help="Where the vignoble goes.")
@click.option(
    "--from",
    "source",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="An agent-orchestrator.yaml to convert.",
)
@trial_options
@refusing("--local")
@vignoble_option
def init(
    repository: str,
    gitlab_host: str,
    gitlab_group: str,
    path: Path | None,
    source: Path | None,
    vignoble: Path | None,
    **trial: Any,
) -> None:
    """Write a vignes.yaml for REPOSITORY, by default the one that this folder is in.

    The file goes in this folder, or in the one that --vignoble names. Nothing is overwritten. The forge and
    the repository's name there are read from its remote, `origin`. Its set-up and test commands are worked
    out from its files, and tried in a throw-away checkout.

    With --gitlab-host, --gitlab-group or --path, the argument is a NAME, and the vignoble starts with no
    repository, by default in ~/vignoble-NAME. So it is too for `aoc init NAME`, if NAME is no folder.
    """
    as_aoc = click.get_current_context().find_root().info_name == "aoc"
    if source:
        if repository or gitlab_host or gitlab_group:
            raise UsageError("--from takes its projects and their hosts from that file. Give it alone.")
        _start_from(source.expanduser().absolute(), _vacant(path or named_folder(vignoble) or Path()))
    elif gitlab_host or gitlab_group or path or (as_aoc and not Path(repository).expanduser().is_dir()):
        text = empty_starter(gitlab_host=gitlab_host, gitlab_group=gitlab_group)
        _start_empty(repository, path or named_folder(vignoble), text)
    else:
        _start_with(repository or ".", _vacant(named_folder(vignoble) or Path()), trial)


def _vacant(folder: Path) -> Vignoble:
    home = Vignoble(folder.expanduser().resolve())
    if home.config_file.exists():
        raise Refused(f"{home.config_file} already exists. To add a repository, run `pinard add vigne`.")
    return home


def _write(home: Vignoble, text: str) -> None:
    home.root.mkdir(parents=True, exist_ok=True)
    _ignore_private_files(home.root / ".gitignore")
    with home.config_file.open("x", encoding="utf-8") as file:
        file.write(text)
    sync_path(home.config_file)
    sync_path(home.root)


def _start_empty(name: str, folder: Path | None, text: str) -> None:
    usual = Path.home() / f"vignoble-{check_name('vignoble', name)}" if name else Path()
    _write(home := _vacant(folder or usual), text)
    say(f"Wrote {home.config_file}.")
    if name not in ("", home.name):
        remark(f"A vignoble is named after its folder, so this one is {home.name}.")
    there = f"cd {shlex.quote(str(home.root))}"
    say(f"\nNext:\n  {there}\n  pinard add vigne NAME --path FOLDER --repo GROUP/NAME\n  pinard up")


def _start_with(repository: str, home: Vignoble, trial: dict[str, Any]) -> None:
    top = _top_folder(repository)
    clone = inspect(top, with_origin=True)
    name, branch, remote = slug(top.name), clone.default_branch, read(clone.origin)
    # A file inside the repository may be committed, and should then work in any clone.
    path = os.path.relpath(top, home.root) if home.root.is_relative_to(top) else str(top)
    draft = Document(home.config_file, starter(name, path, branch, remote, {}, {}).encode())
    # Before anything is written, so that Ctrl-C leaves nothing.
    found = work_out(home, resolved(home, draft).config.vignes[name], **trial)
    _write(home, starter(name, path, branch, remote, found.settings, found.failed))

    say(f"\nWrote {home.config_file}, with the project {name} on branch {branch}.")
    if remote and remote.scm:
        say(f"Its merge requests and issues are those of {remote.repo}, on {remote.host}.")
    elif remote:
        say(f"\n{unknown_forge(remote, name)}")
    _advise(home, load_with_warnings(home))
    offer_agent(home, name, found)


def _start_from(source: Path, home: Vignoble) -> None:
    converted = convert(source, home.env)
    try:
        loaded = resolved(home, Document(home.config_file, converted.text.encode()))
    except ConfigError as error:
        raise ConfigError(f"Nothing was written. Correct {source}, which would give:\n{error}") from None
    _write(home, converted.text)
    say(f"Wrote {home.config_file}, with {plural(len(loaded.config.vignes), 'project')}.")
    if converted.variables:
        store_variables(home.env_file, converted.variables)
        say(f"Put {', '.join(converted.variables)} in {home.env_file}.")
    if converted.left_behind:
        say("\n".join(["\nNot carried over:", *(f"  {line}" for line in converted.left_behind)]))
    say(f"\n{_DIFFERENCES}")
    _advise(home, loaded)


def _advise(home: Vignoble, loaded: Loaded) -> None:
    for warning in loaded.warnings:
        remark(f"Warning: {warning}")
    for advice in missing_tokens(home, (vigne.scm for vigne in loaded.config.vignes.values())):
        say(f"\n{advice}")
    name, vigne = next(iter(loaded.config.vignes.items()))
    try:
        installed(vigne.agent, loaded.config.agents, home.env, home.root, loaded.config.plugins)
    except ConfigError as error:
        say(f"\n{error}")
    there = "" if home.root == Path.cwd() else f"  cd {shlex.quote(str(home.root))}\n"
    say(f'\nNext:\n{there}  pinard up\nand, in another terminal:\n{there}  pinard spawn {name} "YOUR TASK"')
    say(f"\nOr, to work from chat:\n{there}  pinard setup slack    (or discord)")


def _top_folder(repository: str) -> Path:
    if re.match(r"\w+://|[\w.-]+@[\w.-]+:", repository):
        raise UsageError("Pinard works on a clone on this machine. Run `git clone`, then name its folder.")
    path = Path(repository).expanduser().resolve()
    # `inspect` says what is wrong with a folder that is in no repository.
    above = [path, *path.parents] if path.is_dir() else []
    return next((folder for folder in above if (folder / ".git").exists()), path)


def _ignore_private_files(gitignore: Path) -> None:
    present = gitignore.read_bytes() if gitignore.exists() else b""
    lines = {line.strip().lstrip(b"/") for line in present.splitlines()}
    if missing := [entry for entry in _PRIVATE if entry[1:].encode() not in lines]:
        with gitignore.open("a", encoding="utf-8") as file:
            file.write("\n".join([*([""] if present else []), "# Pinard's private files", *missing, ""]))
        if present:
            say(f"Added {', '.join(missing)} to {gitignore}.")
