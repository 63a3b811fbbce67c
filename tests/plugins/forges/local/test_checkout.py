"""A merge on the local forge never costs the user anything in their checkout."""

import os
import pickle
import subprocess
import sys
from dataclasses import replace

import pytest

from pinard_core.git.checkouts import obstacles
from pinard_core.git.checkouts.changes import Change
from tests.host.support import contents, process_in
from tests.plugins.forges.local.support import PROPOSAL
from tests.support.killing import killed_at_each_step


def sh(site, script, at=None):
    who = {
        f"GIT_{role}_{key}": "dev@example.com"
        for role in ("AUTHOR", "COMMITTER")
        for key in ("NAME", "EMAIL")
    }
    env = site.repo.env | who | {"GIT_EDITOR": "true"}
    subprocess.run(
        ["bash", "-ec", script], cwd=at or site.repo.path, env=env, check=True, capture_output=True
    )


def propose(site, script):
    sh(site, f"{script}; git add -Af; git commit -qm Change", at=site.work)
    return site.repo.git("rev-parse", PROPOSAL.branch)


def leftovers(site):
    return [
        path.name for path in site.repo.path.rglob("*") if "pinard-" in path.name or path.suffix == ".lock"
    ]


async def waits_until_cleared(site, head, block, said, clear):
    forge = site.forge()
    free = await forge.open(PROPOSAL)
    assert (free.blockers, await forge.poll({1: free})) == ((), set())
    sh(site, block)
    before = site.main, contents(site.repo.path)
    assert await forge.poll({1: free}) == {1}
    seen = await forge.snapshot(1)
    result = await forge.merge(1, head, "Merge")
    assert result.outcome == "waiting" and said in result.reason and seen.blockers == (result.reason,)
    assert (site.main, contents(site.repo.path)) == before
    assert not await forge.poll({1: seen})
    sh(site, clear)
    assert await forge.poll({1: seen}) == {1}
    assert not (await forge.snapshot(1)).blockers
    assert (await forge.merge(1, head, "Merge")).outcome == "merged"
    assert (site.repo.git("status", "--porcelain"), leftovers(site)) == ("", [])


HIDDEN = "git update-index --{} a.txt; echo mine > a.txt"
IN_THE_WAY = {
    "an ignored folder where a link arrives": ("ln -s a.txt deps", "mkdir deps; echo 1 > deps/x", "deps/"),
    "an ignored file": ("echo 1 > x.local", "echo mine > x.local", "x.local"),
    "a file where a folder arrives": ("mkdir x.local; echo 1 > x.local/y", "echo mine > x.local", "x.local"),
    "a link where a folder arrives": ("mkdir x.local; echo 1 > x.local/y", "ln -s gone x.local", "x.local"),
    "a nested repository": ("mkdir deps; echo 1 > deps/x", "git init deps", "deps"),
    "a name that is not UTF-8": ("echo 1 > $'\\xe9.local'", "echo mine > $'\\xe9.local'", "\ufffd.local"),
    "an edit": ("echo 1 > a.txt", "echo mine > a.txt", "a.txt"),
    "a staged edit": ("echo 1 > a.txt", "echo mine > a.txt; git add a.txt; echo a > a.txt", "a.txt"),
    "assume-unchanged": ("echo 1 > a.txt", HIDDEN.format("assume-unchanged"), "a.txt"),
    "skip-worktree": ("echo 1 > a.txt", HIDDEN.format("skip-worktree"), "a.txt"),
}


@pytest.mark.parametrize(("change", "block", "name"), IN_THE_WAY.values(), ids=IN_THE_WAY)
async def test_what_git_does_not_have_is_named_and_never_overwritten(site, change, block, name):
    clear = "rm -rf deps *.local; echo a > a.txt; git reset -q"
    await waits_until_cleared(site, propose(site, change), block, f"in the way: {name}.", clear)


STOP = "GIT_SEQUENCE_EDITOR='echo break >' git rebase -i HEAD"
SIDE = "git commit-tree -p main -m Side main^{tree}"
UNDER_WAY = {
    "rebase": (STOP, "A rebase is under way", "git rebase --abort"),
    "elsewhere": (
        f"git switch --detach; git worktree add ../other main; cd ../other; {STOP}",
        "other. Finish it",
        "git -C ../other rebase --abort",
    ),
    "merge": (f"git merge --no-ff --no-commit $({SIDE})", "A merge is", "git merge --abort"),
    "cherry-pick": (f"! git cherry-pick $({SIDE})", "A cherry-pick is", "git cherry-pick --abort"),
    "revert": ("git revert -n HEAD", "A revert is", "git revert --abort"),
    "am": ("! git format-patch -1 --stdout | git am", "`git am` is", "git am --abort"),
    "bisect": ("git bisect start; git switch --detach", "A bisect is", "git bisect reset"),
    "index lock": ("touch -t 202001010000 .git/index.lock", "index.lock", "rm .git/index.lock"),
    "ref lock": ("touch -t 202001010000 .git/refs/heads/main.lock", "main.lock", "rm .git/refs/heads/*.lock"),
}


@pytest.mark.parametrize(("block", "said", "clear"), UNDER_WAY.values(), ids=UNDER_WAY)
async def test_a_merge_waits_for_the_users_git_operation_and_says_why(site, block, said, clear):
    await waits_until_cleared(site, site.head, block, said, clear)


def test_where_case_does_not_count_only_the_renamed_file_itself_may_be_replaced(tmp_path):
    # A hard link is found under two names, as one file is on such a disk.
    (tmp_path / "readme").touch()
    os.link(tmp_path / "readme", tmp_path / "README")
    arrives, leaves = Change("README", "", "100644"), Change("readme", "100644", "")
    assert obstacles.untracked(tmp_path, [arrives]) == {"README"}
    assert not obstacles.untracked(tmp_path, [arrives, leaves])
    (tmp_path / "README").unlink()
    (tmp_path / "README").touch()
    assert obstacles.untracked(tmp_path, [arrives, leaves]) == {"README"}


async def test_a_sparse_checkout_with_its_git_folder_elsewhere_follows(site):
    head = propose(site, "mkdir in out; echo 1 | tee in/x out/x")
    sh(site, "git sparse-checkout set in; git init --separate-git-dir ../elsewhere; git worktree repair")
    await (forge := site.forge()).open(PROPOSAL)
    assert (await forge.merge(1, head, "Merge")).outcome == "merged"
    assert set(contents(site.repo.path)) == {".gitignore", "a.txt", "b.txt", "in", "in/x"}
    assert not site.repo.git("status", "--porcelain")


def of_every_kind(site):
    """A merge that edits, adds and deletes, and swaps files and folders, into a checkout with work in it."""
    sh(site, "mkdir dir; touch dir/x file gone; git add -A; git commit -qm More")
    sh(site, "echo staged > b.txt; git add b.txt; echo mine > b.txt; echo mine > my.local")
    script = (
        "git merge -q main; rm -r dir file gone; ln -s a.txt dir; mkdir file; seq 9999 > file/y; seq 9 > z"
    )
    head = propose(site, script)
    return head, contents(site.work) | {"b.txt": b"mine\n", "my.local": b"mine\n"}


async def assert_merges_once(site, head, merged):
    forge = site.forge()
    seen = await forge.snapshot(1)
    assert (seen.blockers, site.repo.git("status", "--porcelain"), leftovers(site)) == ((), "MM b.txt", [])
    assert (await forge.merge(1, head, "Merge")).outcome == "merged"
    assert site.repo.git("rev-list", "--merges", "--first-parent", "main") == site.main
    assert (contents(site.repo.path), site.repo.git("show", ":b.txt")) == (merged, "staged")
    assert (site.repo.git("status", "--porcelain"), leftovers(site)) == ("MM b.txt", [])


@pytest.mark.long
async def test_a_merge_that_is_killed_at_any_step_finishes(site):
    head, merged = of_every_kind(site)
    await site.forge().open(PROPOSAL)
    steps = killed_at_each_step(site.root, lambda: site.forge().merge(1, head, "Merge"), "update.json")
    assert len([await assert_merges_once(site, head, merged) async for _ in steps]) > 15


def filter_z(site, command):
    """Git writes `z` last, and runs the command first."""
    site.repo.git("config", "filter.z.smudge", command)
    sh(site, "git config filter.z.clean cat; git config filter.z.required true")
    (site.repo.path / ".git/info/attributes").write_text("z filter=z\n")


@pytest.mark.parametrize("command", ["kill -9 $PPID", "false"])
async def test_a_git_that_dies_while_it_writes_leaves_the_checkout_as_it_was(site, command):
    head, merged = of_every_kind(site)
    filter_z(site, command)
    before, forge = contents(site.repo.path), site.forge()
    await forge.open(PROPOSAL)
    assert "are as they were" in (await forge.merge(1, head, "Merge")).reason
    assert contents(site.repo.path) == before
    filter_z(site, "cat")
    await assert_merges_once(site, head, merged)


DAEMON = """
import asyncio, pickle, sys
from pinard_core.plugins.forges.local.forge import LocalForge
asyncio.run(LocalForge(pickle.load(sys.stdin.buffer)).merge(1, sys.argv[1], "Merge"))
"""


@pytest.mark.parametrize("edit", [False, True])
async def test_after_a_kill_pinard_tells_its_half_written_files_from_the_users_edits(site, edit):
    head, merged = of_every_kind(site)
    filter_z(site, f"echo $PPID > {site.root}/pid; sleep 300")
    await (forge := site.forge()).open(PROPOSAL)
    with subprocess.Popen([sys.executable, "-c", DAEMON, head], stdin=subprocess.PIPE) as daemon:
        daemon.stdin.write(pickle.dumps(replace(forge._pipelines._context, changed=print)))
        daemon.stdin.close()
        git = await process_in(site.root / "pid")
        daemon.kill()
    filter_z(site, "cat")
    os.truncate(site.repo.path / "file/y", 4096)
    # What a git leaves if it is killed while it moves the branch.
    sh(site, "touch -t 202001010000 .git/HEAD.lock .git/refs/heads/main.lock")
    if edit:
        sh(site, "rm .git/index.lock; echo mine >> a.txt")
        assert "in the way: a.txt." in (await site.forge().snapshot(1)).blockers[0]
        assert (site.repo.path / "a.txt").read_text() == "fixed\nmine\n"
        site.repo.git("restore", "a.txt")
    await assert_merges_once(site, head, merged)
    assert not git.alive
