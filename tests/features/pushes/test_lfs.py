"""Git LFS files that the agent commits."""

import asyncio

import pytest

from pinard_core.model.commands import Restore
from tests.features.pushes.support import as_the_user
from tests.features.undo.turns import turn
from tests.support.gitlab import merge_request, use_gitlab

pytestmark = pytest.mark.long


def with_lfs(site, confined=True):
    as_the_user(site)
    site.git("lfs", "install", "--skip-repo")
    site.commit(".gitattributes", "*.bin filter=lfs diff=lfs merge=lfs -text\n")
    if confined:
        site.use_defaults()


@pytest.mark.parametrize("confined", [True, False])
async def test_a_fresh_clone_from_the_server_has_the_agents_lfs_file(site, gitlab, confined):
    with_lfs(site, confined)
    api = use_gitlab(site, gitlab)
    api.lfs_enabled = False
    await site.up()
    id = await site.spawn("!commit model.bin first\n!commit model.bin second")
    session = await site.session(id, last_turn="finished")
    assert "LFS is not enabled" in session.work.push_error
    assert list(api.branches) == ["main"]

    api.lfs_enabled = True
    await site.send(id, "Try again")
    await merge_request(api)
    assert sorted(api.lfs_objects.values()) == [b"first", b"second"]
    assert site.git("status", "--porcelain") == ""
    url = api.http_url.replace("://", f"://user:{gitlab.token}@")
    # The stand-in answers on this loop.
    await asyncio.to_thread(site.git, "clone", "-qb", session.branch, url, site.folder / "fresh")
    assert (site.folder / "fresh/model.bin").read_text() == "second"


@pytest.mark.parametrize("workspace", ["", "worktree", "clone"])
async def test_the_agents_lfs_file_is_tested_and_lands_in_the_users_checkout(site, workspace):
    with_lfs(site, confined=not workspace)
    chosen = {"workspace": workspace} if workspace else {}
    await site.up(vigne={"tests": {"command": "grep -x weights model.bin"}} | chosen)
    id = await site.spawn("!commit model.bin weights")
    await site.decide(await site.ask("needs_approval"), "approve")
    await site.session(id, state="done")
    site.git("clone", "-q", site.repo.as_uri(), site.folder / "fresh")
    assert site.git("show", "main:model.bin").startswith("version https://git-lfs")
    assert [(f / "model.bin").read_text() for f in (site.repo, site.folder / "fresh")] == ["weights"] * 2


async def test_a_pointer_is_not_pushed_without_its_object(site):
    with_lfs(site)
    await site.up()
    id = await site.spawn("!commit model.bin weights\n!do rm -r model.bin .git/lfs/objects")
    session = await site.session(id, last_turn="finished")
    assert "model.bin points to an LFS object that is missing" in session.work.push_error
    assert not site.git("branch", "--list", "pinard/*")


@pytest.mark.parametrize("confined", [True, False])
async def test_an_uncommitted_lfs_file_survives_a_kill(site, confined):
    with_lfs(site, confined)
    await site.up(vigne={"workspace": "clone"})
    id = await site.spawn("!do echo draft > model.bin")
    await site.session(id, last_turn="finished")
    await site.pinard("kill", id)
    await site.session(id, state="terminated")
    await site.command(Restore, session=id)
    await turn(site, id, "Hello")
    assert await site.does(id, "cat model.bin") == "draft"
