"""`pinard init`."""

import os
import re
import shlex
from pathlib import Path

import click

from pinard_core.cli.options import named_folder, vignoble_option
from pinard_core.cli.output import remark, say
from pinard_core.config.loader import load_with_warnings
from pinard_core.config.repository import inspect
from pinard_core.config.starter import guess_tests, starter
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.names import slug

_PRIVATE = ("/.state/", "/logs/", "/workspaces/", "/.env")


@click.command()
@click.argument("repository", default=".")
@vignoble_option
def init(repository: str, vignoble: Path | None) -> None:
    """Write a vignes.yaml for REPOSITORY, by default the one that this folder is in.

    The file goes in this folder, or in the one that --vignoble names. Nothing is overwritten.
    """
    home = Vignoble((named_folder(vignoble) or Path()).expanduser().resolve())
    if home.config_file.exists():
        raise Refused(
            f"{home.config_file} already exists. To add a repository, list it there under `vignes`."
        )
    top = _top_folder(repository)
    name, branch, tests = slug(top.name), inspect(top).default_branch, guess_tests(top)
    # A file inside the repository may be committed, and should then work in any clone.
    path = os.path.relpath(top, home.root) if home.root.is_relative_to(top) else str(top)
    home.root.mkdir(parents=True, exist_ok=True)
    _ignore_private_files(home.root / ".gitignore")
    with home.config_file.open("x", encoding="utf-8") as file:
        file.write(starter(name, path, branch, tests))

    say(f"Wrote {home.config_file}, with the project {name} on branch {branch}.")
    say(
        f"Its test command is a guess: {tests}" if tests else "No tests were found: set `tests` in that file."
    )
    for warning in load_with_warnings(home).warnings:
        remark(f"Warning: {warning}")
    there = "" if home.root == Path.cwd() else f"  cd {shlex.quote(str(home.root))}\n"
    say(f'\nNext:\n{there}  pinard up\nand, in another terminal:\n{there}  pinard spawn {name} "YOUR TASK"')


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
