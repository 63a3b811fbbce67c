"""What a new checkout gets before anyone works in it: the vigne's `symlinks`, then its `post_create`."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from pinard_core.config.schema import Vigne
from pinard_core.git import Git
from pinard_core.model.errors import ConfigError, PinardError
from pinard_core.model.text import tail
from pinard_core.plugins.workspaces.checkout import common_folder
from pinard_core.sandbox.bubblewrap import cleared
from pinard_core.sandbox.shell import shell

_POST_CREATE_SECONDS = 1800


async def prepare(git: Git, vigne: Vigne, env: Mapping[str, str]) -> None:
    """`git` is at the new checkout, and its sandbox confines the commands."""
    path = git.folder
    if linked := [name for name in map(_inside, vigne.symlinks) if _link(vigne.path / name, path, name)]:
        # A checkout filter may have run the project's code, and left a link there.
        folder = cleared(path, ".git") if git.sandbox else await common_folder(git)
        _exclude(cleared(folder, "info/exclude"), linked)
    for command in vigne.post_create:
        finished = await shell(command, path, env, _POST_CREATE_SECONDS, git.sandbox)
        if finished.code:
            raise PinardError(
                f"The post_create command `{command}` failed. Mend it in vignes.yaml.\n"
                + tail(finished.output.strip(), 2000)
            )


def _inside(name: str) -> Path:
    path = Path(name)
    if path.is_absolute() or not path.parts or {"..", ".git"} & set(path.parts):
        raise ConfigError(
            f"`symlinks` has '{name}'. Each must be a path inside the repository, such as .env."
        )
    return path


def _link(source: Path, checkout: Path, name: Path) -> bool:
    """What the repository tracks is left as it is, and what the user does not have is skipped."""
    link = checkout / name
    if not source.exists() or link.exists() or link.is_symlink():
        return False
    if not Path(os.path.realpath(link.parent)).is_relative_to(checkout.resolve()):
        # A link that the repository tracks leads out of the checkout.
        return False
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(source)
    return True


def _exclude(file: Path, names: Sequence[Path]) -> None:
    """A pattern such as `node_modules/` in .gitignore matches a folder, and not a link to one."""
    patterns = ["/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", name.as_posix()) for name in names]
    file.parent.mkdir(exist_ok=True)
    with file.open("a+", errors="replace") as lines:
        lines.seek(0)
        known = lines.read().splitlines()
        lines.writelines(f"\n{pattern}\n" for pattern in patterns if pattern not in known)
