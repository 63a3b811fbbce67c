"""Turning a published package into a repository, with the machine's own package clients."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.site import Site


def check_in(site: Site, source: str) -> None:
    """`source` is pypi:NAME, npm:NAME or a folder. Its files become the site's repository."""
    kind, _, name = source.partition(":")
    with tempfile.TemporaryDirectory() as scratch:
        if kind == "pypi":
            only_source = ["--no-deps", "--no-binary", name.partition("=")[0]]
            top = _download(["pip3", "download", *only_source, name], Path(scratch))
        elif kind == "npm":
            top = _download(["npm", "pack", "--ignore-scripts", name], Path(scratch))
        else:
            top = Path(source)
        (site.repo / "README.md").unlink()
        ignored = shutil.ignore_patterns(".git")
        shutil.copytree(top, site.repo, symlinks=True, ignore=ignored, dirs_exist_ok=True)
    site.git("add", "--all")
    site.git("commit", "-qm", "Add the project")
    site.git("config", "user.name", "Tester")
    site.git("config", "user.email", "tester@example.invalid")


def _download(command: list[str], folder: Path) -> Path:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr[-2000:]}")
    [archive] = folder.iterdir()
    subprocess.run(["tar", "-xf", archive, "--no-same-owner"], cwd=folder, check=True)
    return next(path for path in folder.iterdir() if path.is_dir())
