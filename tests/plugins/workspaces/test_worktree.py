import os
import shutil
import subprocess

import pytest

from pinard_core.config.schema import Vigne
from pinard_core.git.runner import Git
from pinard_core.model.errors import PinardError
from pinard_core.plugins import registry
from pinard_core.plugins.protocols.workspace import WorkspaceContext
from tests.host.support import Repository
from tests.plugins.workspaces.support import state
from tests.support.records import a_session


@pytest.fixture
def build(repo, path, tmp_path):
    def build(session=None, **vigne):
        session = a_session("one", workspace=str(path), **session or {})
        git = Git(repo.path, repo.env)
        context = WorkspaceContext(session, Vigne(path=repo.path, **vigne), git, repo.env, tmp_path)
        return registry.load("workspace", "worktree")(context)

    return build


async def test_work_outlives_a_stale_lock_and_a_deleted_branch(repo, path, build):
    await build().create()
    repo.commit({"c.txt": "c\n"}, at=path)
    (path / "a.txt").write_text("edited\n")
    before = state(repo, path)
    (repo.path / ".git/worktrees/one/index.lock").touch()
    assert (await build().remove(), repo.worktrees()) == ("refs/pinard/saved/one", 1)
    repo.git("branch", "-D", "pinard/one")
    repo.git("gc", "-q", "--prune=now")
    await build().create()
    assert state(repo, path) == before


@pytest.mark.parametrize("removed", [True, False])
async def test_a_folder_deleted_by_hand_keeps_its_commits_and_staged_work(repo, path, build, removed):
    await build().create()
    repo.git("checkout", "--detach", at=path)
    repo.commit({"c.txt": "c\n"}, at=path)
    (path / "a.txt").write_text("staged\n")
    repo.git("add", "a.txt", at=path)
    before = state(repo, path)
    shutil.rmtree(path)
    if removed:
        assert await build().remove()
    await build().create()
    assert state(repo, path) == before


async def test_a_merge_under_way_comes_back_with_its_conflict_markers(repo, path, build):
    await build().create()
    repo.commit({"a.txt": "ours\n"}, at=path)
    theirs = repo.commit({"a.txt": "theirs\n"})
    identity = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
    subprocess.run(["git", *identity, "merge", "main"], cwd=path, env=repo.env, capture_output=True)
    await build().remove()
    await build().create()
    assert "<<<<<<<" in (path / "a.txt").read_text()
    assert repo.git("rev-parse", "MERGE_HEAD", at=path) == theirs


async def test_commits_made_to_the_branch_meanwhile_are_kept_too(repo, path, build):
    await build().create()
    (path / "new.txt").write_text("new\n")
    await build().remove()
    repo.git("branch", "-f", "pinard/one", later := repo.commit({"b.txt": "later\n"}))
    await build().create()
    assert repo.git("rev-parse", "HEAD", at=path) == later
    assert repo.git("status", "--porcelain", at=path) == "?? new.txt"


async def test_merged_work_leaves_no_ref_and_no_branch(repo, path, build):
    await build().create()
    repo.git("merge", repo.commit({"c.txt": "c\n"}, at=path))
    assert await build().remove() == ""
    assert repo.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"


async def test_a_half_made_worktree_is_made_again(repo, path, build, tmp_path):
    await build().create()
    (tmp_path / "workspace-disposable").touch()
    (path / "a.txt").unlink()
    for name in ("worktrees/one/locked", "worktrees/one/index.lock", "refs/heads/pinard/one.lock"):
        (repo.path / ".git" / name).touch()
    (repo.path / ".git/worktrees/one/commondir").write_text("")
    await build().create()
    assert (repo.git("status", "--porcelain", at=path), repo.worktrees()) == ("", 2)


async def test_with_a_push_url_it_starts_from_the_servers_target(repo, path, build, tmp_path):
    server = Repository(tmp_path / "server", tmp_path)
    tip = server.commit({"c.txt": "c\n"})
    await build({"push_url": str(server.path)}).create()
    assert repo.git("rev-parse", "HEAD", at=path) == tip


async def test_a_missing_target_names_the_setting(build):
    with pytest.raises(PinardError, match=r"no branch 'trunk'.*default_branch"):
        await build({"target": "trunk"}).create()


async def test_an_edit_of_the_same_size_in_the_second_of_its_staging_is_saved(repo, path, build):
    await build().create()
    repo.git("config", "core.trustctime", "false")
    file, then = path / "a.txt", (1_000_000_000, 1_000_000_000)
    file.write_text("staged\n")
    os.utime(file, then)
    repo.git("add", "a.txt", at=path)
    file.write_text("edited\n")
    for each in (file, repo.path / ".git/worktrees/one/index"):
        os.utime(each, then)
    assert repo.git("show", f"{await build().remove()}:a.txt") == "edited"
