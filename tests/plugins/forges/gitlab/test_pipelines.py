"""Which pipeline speaks for a commit, and what the agent is shown of its failure."""

import tracemalloc
from datetime import timedelta

import pytest

from pinard_core.model.forge import Checks
from pinard_core.plugins.forges.gitlab.pipelines import clean
from tests.support.gitlab import propose

STAMP = b"2026-01-02T03:04:05.678901Z 01O"


async def pipeline(scm):
    return (await scm.snapshot(1)).pipeline


@pytest.mark.parametrize(
    ("log", "shown"),
    [
        (b"\x1b[31;1mcaf\xc3\xa9\x1b[0;m\r\nnext \xff\r\n", "café\nnext \N{REPLACEMENT CHARACTER}"),
        (b"\x1b[0Ksection_start:17:my-step[collapsed=true]\r\x1b[0KTitle\n", "Title"),
        (b"10%\r50%\r100%\r\x1b[0K\ndone", "100%\ndone"),
        (STAMP + b" one \n" + STAMP + b"+line\n" + STAMP + b" two", "one line\ntwo"),
    ],
)
def test_a_log_reads_as_it_would_on_a_screen(log, shown):
    assert clean(log) == shown


async def test_only_a_pipeline_of_the_head_counts(gitlab, plugin):
    api, scm = gitlab.project, plugin()
    mr = propose(api)
    api.run_pipeline(mr, "success")
    assert (await pipeline(scm)).checks is Checks.PASSED
    merged_result = api.repository.commit(f"{mr.sha}^{{tree}}", "Merged result", api.head("main"), mr.sha)
    api.run_pipeline(mr, "failed", sha=merged_result, source="merge_request_event")
    assert (await pipeline(scm)).checks is Checks.FAILED
    api.push("fix", {"b.txt": "more\n"})
    assert (await pipeline(scm)).checks is Checks.RUNNING


async def test_no_pipeline_is_green_only_in_a_project_with_no_ci(gitlab, plugin):
    api, scm = gitlab.project, plugin()
    propose(api, files={".gitlab-ci.yml": None})
    assert (await pipeline(scm)).checks is Checks.RUNNING
    api.jobs_enabled = False
    assert (await pipeline(scm)).checks is Checks.NONE
    api.jobs_enabled = True
    api.push("main", {".gitlab-ci.yml": None})
    assert (await pipeline(scm)).checks is Checks.NONE


async def test_a_failure_keeps_its_id_across_restarts_and_a_retry_gets_another(gitlab, plugin):
    api = gitlab.project
    run = api.run_pipeline(propose(api), "failed", log="first try")
    first = await pipeline(plugin())
    scm = plugin()
    assert await pipeline(scm) == first
    api.retry(run)
    api.set_status(run, "failed", log="second try")
    second = await pipeline(scm)
    log = await scm.failure_log(second)
    assert second.id != first.id and "second try" in log and "first try" not in log


async def test_the_log_has_every_job_to_blame_in_child_pipelines_too(gitlab, plugin):
    api, scm = gitlab.project, plugin()
    run = api.run_pipeline(propose(api), "failed", log="\x1b[31mparent broke\x1b[0m")
    api.add_job(run, "lint", "failed", "tolerated", allow_failure=True)
    api.add_child(api.add_child(run, "failed", log="child broke"), "failed", log="grandchild broke")
    secret = gitlab.add_project("acme/secret")
    secret.push("main", {"a.txt": "text"})
    api.add_job(run, "deploy", "failed", downstream=secret.run_pipeline("main", "failed"))
    secret.hidden = True
    for number in range(101):
        api.add_job(run, f"shard {number}", "failed", "x" * 30_000)
    log = await scm.failure_log(await pipeline(scm))
    assert all(f"\n{who} broke\n" in log for who in ("parent", "child", "grandchild"))
    assert "Job deploy failed" in log and "100 more jobs failed: shard 1," in log
    assert not any(noise in log for noise in ("\x1b", "section_", "tolerated"))
    assert len(log) <= 20_000


async def test_a_log_of_100_mb_is_never_held(gitlab, plugin):
    api, scm = gitlab.project, plugin()
    block = (b"x" * 99 + b"\n") * 1000
    api.run_pipeline(propose(api), "failed", log=lambda: [*[block] * 1000, b"the last words"])
    failed = await pipeline(scm)
    tracemalloc.start()
    try:
        log = await scm.failure_log(failed)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert "the last words" in log and len(log) <= 20_000
    assert peak < 10_000_000


@pytest.mark.parametrize(("method", "squash"), [("merge", "never"), ("ff", "never"), ("ff", "always")])
async def test_the_targets_and_the_tags_pipelines_are_followed_after_a_merge(gitlab, plugin, method, squash):
    api, scm = gitlab.project, plugin()
    api.merge_method, api.squash_option = method, squash
    mr = propose(api)
    api.run_pipeline(mr, "success")
    api.merge(mr, "lead")
    assert (await scm.snapshot(1)).target_pipeline.checks is Checks.RUNNING
    main = api.run_pipeline("main")
    gitlab.clock.skew += timedelta(hours=1)
    watched = {1: await scm.snapshot(1)}
    assert (watched[1].target_pipeline.checks, await scm.poll(watched)) == (Checks.RUNNING, set())
    api.set_status(main, "success")
    api.tag("v1")
    api.run_pipeline("v1", "failed", log="no release")
    assert await scm.poll(watched) == {1}
    seen = await scm.snapshot(1)
    [tag] = seen.tag_pipelines
    assert (seen.target_pipeline.checks, tag.name, tag.checks) == (Checks.PASSED, "v1", Checks.FAILED)
    assert "no release" in await scm.failure_log(tag)


async def test_a_pipeline_that_never_starts_after_a_merge_is_given_up(gitlab, plugin):
    api, scm = gitlab.project, plugin()
    api.merge(propose(api), "lead")
    watched = {1: await scm.snapshot(1)}
    gitlab.clock.skew += timedelta(minutes=11)
    assert await scm.poll(watched) == {1}
    assert (await scm.snapshot(1)).target_pipeline.checks is Checks.NONE
