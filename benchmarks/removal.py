"""`python -m benchmarks.removal`: removing a clean workspace that has many installed packages."""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.figures import Figure, arguments, report
from pinard_core.config.schema import Vigne
from pinard_core.git.runner import Git
from pinard_core.git.worktrees import sandbox_for
from pinard_core.plugins import registry
from pinard_core.plugins.protocols.workspace import WorkspaceContext
from tests.host.support import Repository
from tests.support.records import a_session

SOURCES, PACKAGED, FILES_A_FOLDER, ROUNDS = 2_000, 10_000, 20, 3


def fill(folder: Path, count: int) -> None:
    for number in range(count):
        (file := folder / f"{number // FILES_A_FOLDER}/{number}.js").parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{number}\n")


async def removal(repo: Repository, kind: str, packaged: int) -> float:
    """In milliseconds. The kind `rm` makes a worktree, and only deletes its folder."""
    folder = Path(tempfile.mkdtemp(dir=repo.path.parent))
    path, vigne = folder / "workspaces" / folder.name, Vigne(path=repo.path)
    session = a_session(folder.name, workspace=str(path), push_url=repo.path.as_uri())
    sandbox = sandbox_for(folder / "vignoble", repo.env, vigne, path) if kind == "confined" else None
    context = WorkspaceContext(session, vigne, Git(repo.path, repo.env, sandbox=sandbox), repo.env, folder)
    workspace = registry.load("workspace", "clone" if sandbox else "worktree")(context)
    await workspace.create()
    fill(path / "node_modules", packaged)
    began = time.perf_counter()
    if kind == "rm":
        await asyncio.to_thread(subprocess.run, ["rm", "-rf", path], check=True)
    elif saved := await workspace.remove():
        raise RuntimeError(f"A clean workspace was saved at {saved}.")
    return (time.perf_counter() - began) * 1000


async def main(brief: bool) -> int:
    load, figures = os.getloadavg()[0], []
    sources, installed, repeats = (
        (FILES_A_FOLDER, FILES_A_FOLDER, 1) if brief else (SOURCES, PACKAGED, ROUNDS)
    )
    with tempfile.TemporaryDirectory() as top:
        repo = Repository(Path(top, "project"), Path(top))
        fill(repo.path / "src", sources)
        repo.git("add", "--all")
        repo.commit({".gitignore": "node_modules\n"})
        repo.git("gc", "-q")
        for packaged in (0, installed):
            kinds = ("rm", "worktree", "confined")
            rounds = [[await removal(repo, kind, packaged) for kind in kinds] for _ in range(repeats)]
            for kind, samples in zip(("`rm -rf`", *kinds[1:]), zip(*rounds, strict=True), strict=True):
                figures.append(Figure(f"{packaged:,} installed files: {kind}", "ms", samples))
    return report(figures, load)


if __name__ == "__main__":
    sys.exit(asyncio.run(main(arguments(__doc__).parse_args().brief)))
