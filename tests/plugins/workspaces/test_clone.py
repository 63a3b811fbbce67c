import shutil

import pytest

from pinard_core.config.schema import Vigne
from pinard_core.git.runner import Git
from pinard_core.plugins import registry
from pinard_core.plugins.protocols.workspace import WorkspaceContext
from tests.plugins.workspaces.support import state
from tests.support.records import a_session

TARGET = ("main", "origin/main")


@pytest.fixture
def clone(repo, path, tmp_path):
    session = a_session("one", workspace=str(path), push_url=repo.path.as_uri())
    git = Git(repo.path, repo.env)
    context = WorkspaceContext(session, Vigne(path=repo.path), git, repo.env, tmp_path)
    return registry.load("workspace", "clone")(context)


def branches(repo, at=None):
    return repo.git("for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/remotes", at=at).split()


async def test_it_shares_no_branch_and_keeps_who_commits(repo, path, clone):
    repo.git("config", "user.name", "Of this repository")
    repo.git("switch", "-qc", "private")
    repo.commit({"c.txt": "c\n"})
    await clone.create()
    assert (branches(repo, path), branches(repo)) == (["pinard/one", *TARGET], ["main", "private"])
    assert repo.git("config", "--local", "user.name", at=path) == "Of this repository"


async def test_commits_changes_side_branches_and_stashes_all_come_back(repo, path, clone):
    await clone.create()
    repo.commit({"c.txt": "c\n"}, at=path)
    for text in ("first\n", "second\n"):
        (path / "b.txt").write_text(text)
        repo.git("stash", at=path)
    repo.git("switch", "-qc", "side", at=path)
    repo.commit({"d.txt": "d\n"}, at=path)
    (path / "a.txt").write_text("staged\n")
    repo.git("add", "a.txt", at=path)
    (path / "new.txt").write_text("new\n")
    before = state(repo, path)[0]

    assert await clone.remove() == "refs/pinard/saved/one"
    repo.git("gc", "-q", "--prune=now")
    await clone.create()
    assert state(repo, path)[0] == before
    assert [repo.git("show", f"stash@{{{n}}}:b.txt", at=path) for n in (0, 1)] == ["second", "first"]


async def test_a_clone_deleted_by_hand_comes_back_with_what_was_pushed(repo, path, clone):
    await clone.create()
    commit = repo.commit({"c.txt": "c\n"}, at=path)
    repo.git("push", repo.path, "pinard/one", at=path)
    shutil.rmtree(path)
    await clone.create()
    assert repo.git("rev-parse", "HEAD", at=path) == commit


async def test_a_session_in_a_clone_merges_on_the_local_forge_and_runs_no_hook(site):
    hook = site.repo / ".git/hooks/pre-receive"
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    await site.up(vigne={"workspace": "clone", "tests": "test -f a.txt"})
    id = await site.spawn("!commit a.txt hello")
    ask = await site.ask("needs_approval")
    assert site.git("worktree", "list").count(id) == 0
    await site.decide(ask, "approve")
    ended = await site.session(id, state="done")
    assert site.git("show", "main:a.txt") == "hello"
    assert (ended.saved_ref, site.git("branch", "--list", "pinard/*")) == ("", "")


async def test_a_branch_that_was_renamed_or_deleted_after_a_restore_stays_so(repo, path, clone):
    await clone.create()
    for name in ("fix", "dropped"):
        repo.git("branch", name, at=path)
    await clone.remove()
    await clone.create()
    repo.git("branch", "-m", "fix", "fix/login", at=path)
    repo.git("branch", "-D", "dropped", at=path)
    repo.git("config", "fetch.pruneTags", "true")
    repo.git("tag", "the-users")
    await clone.remove()
    await clone.create()
    assert branches(repo, path) == ["fix/login", "pinard/one", *TARGET]
    assert repo.git("tag") == "the-users"


async def test_a_full_clone_from_the_first_release_goes_on_and_is_saved(repo, path, clone, tmp_path):
    repo.git("clone", "-q", "--no-local", repo.path, path)
    repo.git("switch", "-qc", "pinard/one", at=path)
    (tmp_path / "workspace-made").touch()
    commit = repo.commit({"c.txt": "c\n"}, at=path)
    await clone.create()
    assert not (path / ".git/objects/info/alternates").exists()
    assert await clone.remove() == "refs/pinard/saved/one"
    await clone.create()
    assert repo.git("rev-parse", "HEAD", at=path) == commit
