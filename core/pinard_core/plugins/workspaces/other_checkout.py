"""Finding an environment that leads back to the user's checkout, so that tests would not see a change."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from pinard_core.config.schema import Vigne
from pinard_core.model.errors import ConfigError

# Where pip, uv and Poetry record the folder that a package was installed from.
_RECORDS = ("*.pth", "*.egg-link", "__editable__*.py", "*.dist-info/direct_url.json")
# Where npm, pnpm and Yarn link a monorepo's packages.
_PACKAGES = ("*", "@*/*")


def refuse_symlinks(vigne: Vigne) -> None:
    for name in vigne.symlinks:
        if sign := leads_to(vigne.path / name, vigne.path):
            raise ConfigError(
                f"`symlinks` has {name}, so tests would run the code in {vigne.path} and not the agent's: "
                f"{sign} leads there. Take it out of `symlinks` in vignes.yaml, and install in `post_create`."
            )


def leads_to(environment: Path, checkout: Path) -> Path | None:
    """The first file in a virtual environment or a node_modules that points at the checkout's own code."""
    checkout, own = checkout.resolve(), environment.resolve()
    for file, target in _pointers(environment):
        inside = target.is_relative_to(checkout) and not target.is_relative_to(own)
        if inside and "node_modules" not in target.relative_to(checkout).parts:
            return file
    return None


def _pointers(environment: Path) -> Iterator[tuple[Path, Path]]:
    if environment.name == "node_modules":
        for pattern in _PACKAGES:
            links = (path for path in environment.glob(pattern) if path.is_symlink())
            yield from ((link, Path(os.path.realpath(link))) for link in links)
    for pattern in _RECORDS:
        for file in environment.glob(f"lib/*/site-packages/{pattern}"):
            text = file.read_text("utf-8", "replace") if file.is_file() else ""
            for path in re.findall(r"""(?m)(?:^|["']|file://)(/[^"'\n]*)""", text):
                # A package that was installed from a wheel or an archive there is no part of the project.
                if (folder := Path(os.path.realpath(unquote(path)))).suffix not in (".whl", ".gz", ".zip"):
                    yield file, folder
