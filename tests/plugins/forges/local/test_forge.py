import asyncio
import sys

import pytest

from pinard_core.model.forge import Checks, FileChange
from tests.host.support import process_in
from tests.plugins.forges.local.support import PROPOSAL
from tests.support.site import until_exists


async def test_a_failure_gives_its_log_without_secrets_and_only_a_later_pass_merges(site):
    forge = site.forge("env; cat made.txt; test -e c.txt", post_create=("echo prepared > made.txt",))
    assert (await forge.open(PROPOSAL)).pipeline.checks is Checks.RUNNING
    red = (await site.tested()).pipeline
    log = await forge.failure_log(red)
    assert red.checks is Checks.FAILED and "prepared" in log and "SLACK" not in log
    assert (await forge.merge(1, site.head, "Merge")).outcome == "refused"

    head = site.commit({"c.txt": "c\n"})
    assert (await forge.merge(1, site.head, "Merge")).outcome == "moved"
    green = (await site.tested()).pipeline
    assert green.checks is Checks.PASSED and green.id != red.id
    assert (await forge.merge(1, head, "Merge")).outcome == "merged"


async def test_a_merge_lands_once_in_the_users_checkout_and_is_known_after_a_restart(site):
    forge, head = site.forge("test -e c.txt"), site.commit({"c.txt": "c\n"})
    await forge.open(PROPOSAL)
    green = (await site.tested()).pipeline
    (site.repo.path / "b.txt").write_text("mine\n")
    assert [(await forge.merge(1, head, "Merge it")).outcome for _ in range(2)] == ["merged"] * 2
    seen = await site.forge().snapshot(1)
    assert (seen.state, seen.merged_as, seen.target_pipeline) == ("merged", site.main, green)
    assert site.repo.git("log", "-1", "--format=%s") == "Merge it"
    assert (site.repo.git("status", "--porcelain"), site.repo.worktrees()) == (" M b.txt", 2)
    assert await forge.changes(1, head) == [
        FileChange(path="a.txt", added=1, removed=1),
        FileChange(path="c.txt", added=1),
    ]
    assert (await forge.open(PROPOSAL)).number == 1
    site.commit({"d.txt": "d\n"})
    assert (await forge.open(PROPOSAL)).number == 2


@pytest.mark.parametrize(("added", "outcome"), [("harmless", "merged"), ("breaks", "refused")])
async def test_a_target_that_moved_is_tested_again(site, added, outcome):
    (gate := site.root / "gate").touch()
    forge = site.forge(f"{until_exists(gate)}; test ! -e breaks")
    await forge.open(PROPOSAL)
    await site.tested()
    gate.unlink()
    moved = site.repo.commit({added: "x\n"})
    seen = await forge.snapshot(1)
    assert (seen.base, seen.pipeline.checks) == (moved, Checks.RUNNING)
    assert (await forge.merge(1, site.head, "Merge")).outcome == "waiting"
    gate.touch()
    assert (await site.tested()).pipeline.checks.green == (outcome == "merged")
    assert (await forge.merge(1, site.head, "Merge")).outcome == outcome
    assert (site.main == moved) == (outcome == "refused")


async def test_a_merge_lands_only_on_the_base_of_the_last_snapshot(site):
    await site.forge().open(PROPOSAL)
    moved, forge = site.repo.commit({"c.txt": "c\n"}), site.forge()
    assert [(await forge.merge(1, site.head, "Merge")).outcome for _ in range(2)] == ["waiting"] * 2
    assert (site.main, site.changed.get_nowait()) == (moved, 1)
    await forge.snapshot(1)
    assert (await forge.merge(1, site.head, "Merge")).outcome == "merged"


async def test_failed_checks_run_again_when_asked(site):
    forge = site.forge(f"test -e {site.root}/mended")
    await forge.open(PROPOSAL)
    red = (await site.tested()).pipeline
    (site.root / "mended").touch()
    await forge.rerun(1, red)
    while (again := (await site.tested()).pipeline).checks is Checks.RUNNING:
        pass
    await forge.rerun(1, red)
    assert (red.checks, again.checks) == (Checks.FAILED, Checks.PASSED) and again.id != red.id
    assert (await forge.snapshot(1)).pipeline == again


async def test_an_emptied_branch_is_closed_and_not_merged(site):
    forge = site.forge()
    await forge.open(PROPOSAL)
    site.repo.git("reset", "--hard", "main", at=site.work)
    assert (await forge.snapshot(1)).state == "closed"


@pytest.mark.parametrize("cause", ["push", "restart"])
async def test_a_run_that_is_superseded_or_cut_short_is_stopped_and_run_again(site, cause):
    forge = site.forge(site.hanging())
    await forge.open(PROPOSAL)
    stuck = await process_in(site.root / "pid")
    if cause == "push":
        site.commit({"c.txt": "c\n"})
    else:
        # As when the daemon is killed: the run's processes go on, and nothing records their end.
        forge._pipelines._runs.put = lambda run: None
        forge._pipelines._clean = lambda number: asyncio.sleep(0)
        object.__setattr__(forge._pipelines._context, "changed", lambda number: None)
        forge = site.forge(site.hanging())
    await forge.snapshot(1)
    assert not stuck.alive
    assert (await site.tested()).pipeline.checks is Checks.PASSED
    assert site.repo.worktrees() == 2


async def test_tests_that_hang_fail_and_say_so(site):
    forge = site.forge("sleep 300", timeout_seconds=0.1)
    await forge.open(PROPOSAL)
    assert "did not finish within 0.1 s" in await forge.failure_log((await site.tested()).pipeline)


@pytest.mark.parametrize(
    ("command", "vigne", "said"),
    [
        ("true", {"post_create": ("echo no compiler; false",)}, "no compiler"),
        ("no-such-runner", {}, "no-such-runner"),
        ("./a.txt", {}, "a.txt"),
        (f"{sys.executable} -m no_such_runner", {}, "No module named"),
    ],
)
async def test_tests_that_never_ran_are_neither_red_nor_green(site, command, vigne, said):
    forge, before = site.forge(command, **vigne), site.main
    await forge.open(PROPOSAL)
    first = (await site.tested()).pipeline
    assert (first.checks, first.blocked) == (Checks.RUNNING, "setup_failed")
    assert said in await forge.failure_log(first)
    assert ((await forge.merge(1, site.head, "Merge")).outcome, site.main) == ("waiting", before)
    assert (await site.forge(command, **vigne).snapshot(1)).pipeline == first
    await site.forge("true").snapshot(1)
    assert (await site.tested()).pipeline.checks is Checks.PASSED


async def test_unconfined_checks_wait_for_leave_but_the_targets_own_do_not(site):
    mark = site.root / "ran"
    forge = site.forge("true", post_create=(f"touch {mark}",), permissions=None)
    old = (await forge.open(PROPOSAL)).pipeline
    site.commit({"c.txt": "c\n"})
    await forge.snapshot(1)
    await forge.unblock(1, old)
    new = (await forge.snapshot(1)).pipeline
    assert (old.blocked, new.blocked, mark.exists()) == ("run_checks", "run_checks", False)
    await forge.unblock(1, new)
    await forge.snapshot(1)
    assert (await site.tested()).pipeline.checks is Checks.PASSED
    assert not (await forge.branch_pipeline("main")).blocked
