"""A workspace that is made again because it has moved."""

import pytest

from pinard_core.config.schema import Vigne
from pinard_core.git.runner import Git
from pinard_core.plugins import registry
from pinard_core.plugins.protocols.workspace import WorkspaceContext
from pinard_core.plugins.workspaces.base import MOVED
from pinard_core.plugins.workspaces.checkpoints import Checkpoints
from tests.support.records import a_session


@pytest.mark.parametrize("kind", ["worktree", "clone"])
async def test_it_is_set_up_again_and_keeps_its_checkpoints(repo, path, tmp_path, kind):
    session, git = a_session("one", workspace=str(path)), Git(repo.path, repo.env)
    vigne = Vigne(path=repo.path, post_create=(f"echo ran >> {tmp_path}/runs",))
    workspace = registry.load("workspace", kind)(WorkspaceContext(session, vigne, git, repo.env, tmp_path))
    checkpoints = Checkpoints(git.at(path), session)
    await workspace.create()
    for text in ("first", "second"):
        (path / "a.txt").write_text(text)
        await checkpoints.add()
    before = await checkpoints.turns()

    (tmp_path / MOVED).touch()
    await workspace.create()
    assert (tmp_path / "runs").read_text().split() == ["ran", "ran"]
    assert await checkpoints.turns() == before
    assert repo.git("show", f"{before.ref(-1)}:a.txt", at=path) == "first"

    await workspace.remove()
    assert not repo.git("for-each-ref", before.prefix)
