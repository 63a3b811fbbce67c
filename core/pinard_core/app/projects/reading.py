"""Reading the files that detection needs, from a commit or from the user's folder."""

import shutil
from collections.abc import Iterable
from fnmatch import fnmatchcase

from pinard_core.app.projects.detection import READS, TOOLS
from pinard_core.app.projects.project import Project
from pinard_core.git.runner import Git
from pinard_core.model.limits import MB

_MOST_FOR_A_PATTERN = 12
_MOST_BYTES = MB


async def committed(git: Git, commit: str) -> Project:
    """What a workspace would have, whatever the user has checked out."""
    rows = (row.split(maxsplit=4) for row in await git.names("ls-tree", "-r", "-l", "-z", commit))
    sizes = {name: int(size) for _, kind, _, size, name in rows if kind == "blob"}
    wanted = _wanted(name for name, size in sizes.items() if size <= _MOST_BYTES)
    texts = {name: await git("cat-file", "blob", f"{commit}:{name}") for name in wanted}
    return Project(frozenset(sizes), texts, _tools(git))


async def uncommitted(git: Git) -> Project:
    names = await git.names("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    files = {name: git.folder / name for name in _wanted(names)}
    texts = {
        name: file.read_text("utf-8", "replace")
        for name, file in files.items()
        if file.is_file() and file.stat().st_size <= _MOST_BYTES
    }
    return Project(frozenset(names), texts, _tools(git))


def _wanted(names: Iterable[str]) -> list[str]:
    ordered = sorted(names, key=lambda name: (name.count("/"), name))
    each = ([name for name in ordered if fnmatchcase(name, one)][:_MOST_FOR_A_PATTERN] for one in READS)
    return list(dict.fromkeys(name for found in each for name in found))


def _tools(git: Git) -> frozenset[str]:
    return frozenset(tool for tool in TOOLS if shutil.which(tool, path=git.env.get("PATH")))
