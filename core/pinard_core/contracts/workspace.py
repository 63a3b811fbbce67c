"""What every `workspace` plugin does."""

import contextlib
import os
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import pytest
import pytest_asyncio

from pinard_core.config.schema import Vigne
from pinard_core.git.runner import Git
from pinard_core.model.errors import PinardError
from pinard_core.model.record import utc_now
from pinard_core.model.sessions import Origin, Session
from pinard_core.plugins.protocols.workspace import Workspace, WorkspaceContext


class WorkspaceDriver(Protocol):
    def plugin(self, context: WorkspaceContext) -> Workspace: ...


async def _commit(git: Git, name: str, text: str) -> str:
    (git.folder / name).write_text(text)
    await git("add", name)
    await (await git.authored())("commit", "-qm", name)
    return await git("rev-parse", "HEAD")


def _inside(context: WorkspaceContext) -> Git:
    return context.git.at(Path(context.session.workspace))


async def _state(git: Git) -> object:
    asked = ("status --porcelain --branch -uall", "rev-parse HEAD", "diff", "diff --cached")
    files = {path.name: path.read_bytes() for path in git.folder.glob("*.txt")}
    return [await git(*words.split()) for words in asked], files


@pytest.mark.asyncio
class WorkspaceContract:
    @pytest_asyncio.fixture
    async def context(self, tmp_path: Path) -> WorkspaceContext:
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "GIT_CONFIG_NOSYSTEM": "1"}
        git = Git(tmp_path / "my repo", env)
        git.folder.mkdir()
        await git("init", "-qb", "main")
        for name, text in {".gitignore": "deps/\n", "a.txt": "a\n", "b.txt": "b\n"}.items():
            await _commit(git, name, text)
        now = utc_now()
        session = Session(
            id="one",
            vignoble="test",
            parcelle="api",
            vigne="api",
            task="Fix it",
            agent="any",
            branch="pinard/one",
            target="main",
            workspace=str(tmp_path / "workspaces/one"),
            started_by="dev",
            origin=Origin(surface="cli"),
            created_at=now,
            since=now,
            queued_at=now,
        )
        return WorkspaceContext(session, Vigne(path=git.folder), git, env, tmp_path)

    async def test_it_starts_at_the_target_on_its_own_branch_and_leaves_nothing(
        self, driver: WorkspaceDriver, context: WorkspaceContext
    ) -> None:
        git, inside = context.git, _inside(context)
        await git("switch", "-qc", "private")
        await _commit(git, "c.txt", "c\n")
        assert await driver.plugin(context).remove() == ""
        await driver.plugin(context).create()
        assert await inside("rev-parse", "HEAD") == await git("rev-parse", "main")
        assert await inside("branch", "--show-current") == context.session.local_branch
        assert await driver.plugin(context).remove() == ""
        assert not inside.folder.exists()
        assert (await git("for-each-ref", "--format=%(refname:short)")).split() == ["main", "private"]

    @pytest.mark.parametrize("checkout", [(), ("--detach",), ("-b", "side")])
    async def test_all_work_comes_back_as_it_was(
        self, driver: WorkspaceDriver, context: WorkspaceContext, checkout: tuple[str, ...]
    ) -> None:
        context = replace(context, vigne=context.vigne.but(post_create=("echo made > made.txt",)))
        inside = _inside(context)
        await driver.plugin(context).create()
        await _commit(inside, "c.txt", "c\n")
        await inside("checkout", *checkout)
        await _commit(inside, "d.txt", "d\n")
        (inside.folder / "a.txt").write_text("staged\n")
        await inside("add", "a.txt")
        for name in ("a.txt", "made.txt", "né w.txt"):
            (inside.folder / name).write_text("edited\n")
        (inside.folder / "b.txt").unlink()
        before = await _state(inside)
        await driver.plugin(context).create()
        assert await _state(inside) == before

        ref = await driver.plugin(context).remove()
        assert await driver.plugin(context).remove() == ref
        assert await context.git.commit_of(ref) and not inside.folder.exists()
        await context.git("gc", "-q", "--prune=now")
        await driver.plugin(context).create()
        assert await _state(inside) == before

    async def test_symlinks_stay_out_of_commits_and_their_targets_survive(
        self, driver: WorkspaceDriver, context: WorkspaceContext
    ) -> None:
        (library := context.git.folder / "deps/lib").parent.mkdir()
        library.write_text("lib")
        vigne = context.vigne.but(symlinks=("deps/", "absent"), post_create=("test -f deps/lib",))
        workspace = driver.plugin(replace(context, vigne=vigne))
        await workspace.create()
        await _inside(context)("add", "-A")
        assert await _inside(context)("status", "--porcelain") == ""
        assert await workspace.remove() == ""
        assert library.exists()

    async def test_a_failed_preparation_says_why_and_is_run_again(
        self, driver: WorkspaceDriver, context: WorkspaceContext
    ) -> None:
        vigne = context.vigne.but(post_create=("ls ../../ready && touch prepared",))
        context = replace(context, vigne=vigne)
        with pytest.raises(PinardError, match="ready"):
            await driver.plugin(context).create()
        (context.folder / "ready").touch()
        await driver.plugin(context).create()
        assert (_inside(context).folder / "prepared").exists()

    async def test_a_nested_repository_is_saved_or_else_not_removed(
        self, driver: WorkspaceDriver, context: WorkspaceContext
    ) -> None:
        await driver.plugin(context).create()
        await _inside(context)("init", "-q", "inner")
        commit = await _commit(inner := context.git.at(_inside(context).folder / "inner"), "a.txt", "a\n")
        with contextlib.suppress(PinardError):
            assert await driver.plugin(context).remove()
        await driver.plugin(context).create()
        assert await inner("rev-parse", "HEAD") == commit
        assert (inner.folder / "a.txt").exists()
