"""Workflows, check runs and statuses as one pipeline, before the merge and after it."""

from datetime import timedelta

import pytest

from pinard_core.model.errors import Refused
from pinard_core.model.forge import Checks, Pipeline
from tests.support.github import WORKFLOW, propose


async def pipeline(scm):
    return (await scm.snapshot(1)).pipeline


async def test_all_three_kinds_of_check_must_pass(github, github_plugin):
    api, scm = github.project, github_plugin()
    pull = propose(api)
    run = api.run_workflow("fix", "in_progress")
    api.add_job(run, "test", "success")
    api.add_job(run, "may fail", "failure")
    assert (await pipeline(scm)).checks is Checks.RUNNING
    api.set_result(run, "success")
    api.run_workflow("fix", "failure", name="Nightly", event="schedule")
    assert (await pipeline(scm)).checks is Checks.PASSED
    api.status(pull.sha, "jenkins", "pending")
    assert (await pipeline(scm)).checks is Checks.RUNNING
    api.status(pull.sha, "jenkins", "success")
    for number in range(100):
        api.check(pull.sha, f"check {number}", "neutral")
    assert (await pipeline(scm)).checks is Checks.PASSED
    api.check(pull.sha, "on the second page", "timed_out", "Too slow")
    red = await pipeline(scm)
    assert red.checks is Checks.FAILED and "Too slow" in await scm.failure_log(red)


async def test_a_failure_keeps_its_id_until_it_is_run_again(github, github_plugin):
    api, scm = github.project, github_plugin()
    pull = propose(api)
    api.run_workflow("fix", "failure")
    api.status(pull.sha, "jenkins", "pending")
    first = await pipeline(scm)
    github.clock.skew += timedelta(seconds=5)
    api.status(pull.sha, "jenkins", "error")
    assert first.checks is Checks.FAILED and await pipeline(scm) == first
    api.status(pull.sha, "jenkins", "success")
    api.runs[0]["run_attempt"] = 2
    assert (await pipeline(scm)).id != first.id
    for result, checks in {"cancelled": Checks.RUNNING, "success": Checks.PASSED}.items():
        api.run_workflow("fix", result)
        assert (await pipeline(scm)).checks is checks


async def test_silence_is_waited_out_only_where_there_is_ci(github, github_plugin):
    api, scm = github.project, github_plugin()
    pull = propose(api, files=dict.fromkeys(WORKFLOW))
    assert (await pipeline(scm)).checks is Checks.RUNNING
    github.clock.skew += timedelta(minutes=11)
    api.comment(pull, "lead", "A comment starts no new wait.")
    assert await pipeline(scm) == Pipeline(checks=Checks.NONE, missing=True)

    api.push("main", dict.fromkeys(WORKFLOW))
    bare = propose(api, "bare")
    assert (await scm.snapshot(2)).pipeline == Pipeline(checks=Checks.NONE)
    api.status(bare.sha, "jenkins", "success")
    api.push("bare", {"more.txt": "text"})
    assert (await scm.snapshot(2)).pipeline.checks is Checks.RUNNING


async def test_checks_that_were_all_skipped_have_not_passed(github, github_plugin):
    api, scm = github.project, github_plugin()
    propose(api)
    api.run_workflow("fix", "skipped")
    skipped = await pipeline(scm)
    assert (skipped.checks, skipped.missing) == (Checks.NONE, True)
    api.run_workflow("fix", "success", name="Lint")
    passed = await pipeline(scm)
    assert (passed.checks, passed.missing) == (Checks.PASSED, False)


async def test_a_skipped_run_hides_no_earlier_failure(github, github_plugin):
    api, scm = github.project, github_plugin()
    propose(api)
    for result in ("failure", "skipped"):
        api.run_workflow("fix", result)
    assert (await pipeline(scm)).checks is Checks.FAILED


async def test_the_report_has_the_readable_end_of_each_failure(github, github_plugin):
    api, scm = github.project, github_plugin()
    pull = propose(api)
    end = "##[group]Run make\n##[endgroup]\n"
    end += "\x1b[31m2 is not 3\x1b[0m\n##[error]Exit 1.\nPost job cleanup.\ntidy"
    run = api.run_workflow("fix", "failure", "early\n" + "filler\n" * 20_000 + end)
    api.add_job(run, "lint", "success", "all well")
    api.add_job(run, "expired", "failure", None)
    api.run_workflow("fix", "startup_failure", name="Broken")
    api.status(pull.sha, "jenkins", "failure", "Build 7 failed")
    report = await scm.failure_log(red := await pipeline(scm))
    assert (
        "filler\nRun make\n2 is not 3\n##[error]Exit 1.\n\nJob CI / expired failed:\n(It has no log" in report
    )
    assert "Broken failed:\nNo job" in report and "jenkins failed:\nBuild 7 failed" in report
    assert len(report) <= 20_000 and "early" not in report and "all well" not in report

    github.storage_url = github.storage_url.replace("http", "https")
    assert "Job CI / test failed:\n(It has no log" in await scm.failure_log(red)


async def test_after_the_merge_the_target_and_each_tag_have_their_own_result(github, github_plugin):
    api, scm = github.project, github_plugin()
    api.merge(pull := propose(api), "lead", "squash")
    assert (await scm.snapshot(1)).target_pipeline.checks is Checks.RUNNING
    api.repository.git("tag", "v1", pull.merged_as)
    api.run_workflow("v1", "failure", "cannot publish")
    api.run_workflow("v", "failure", "another branch from there", sha=pull.merged_as)
    run = api.run_workflow("main", "in_progress")
    github.clock.skew += timedelta(hours=1)
    seen = await scm.snapshot(1)
    [tag] = seen.tag_pipelines
    assert (seen.target_pipeline.checks, tag.name, tag.checks) == (Checks.RUNNING, "v1", Checks.FAILED)
    assert await scm.failure_log(tag) == "Job CI / test failed:\ncannot publish"
    for result, checks in {"success": Checks.PASSED, "cancelled": Checks.RUNNING}.items():
        api.set_result(run, result)
        assert await scm.poll({1: seen}) == {1}
        assert (await scm.snapshot(1)).target_pipeline.checks is checks


async def test_every_event_counts_unless_it_is_known_to_say_nothing_of_the_commit(github, github_plugin):
    api, scm = github.project, github_plugin()
    pull = propose(api)
    api.run_workflow("fix", "success")
    api.run_workflow("fix", "failure", name="Triage", event="issue_comment")
    api.run_workflow("fix", "failure", name="Update", event="dynamic", path="dynamic/dependabot/updates")
    for event in ("deployment_status", "dynamic", "one_that_is_new"):
        assert (await pipeline(scm)).checks is Checks.PASSED
        run = api.run_workflow("fix", "failure", name=event, event=event)
        assert (await pipeline(scm)).checks is Checks.FAILED
        api.set_result(run, "success")
    api.merge(pull, "lead")
    api.run_workflow("main", "success")
    api.run_workflow(None, "failure", sha=pull.merged_as, name="Smoke", event="deployment_status")
    assert (await scm.snapshot(1)).target_pipeline.checks is Checks.FAILED
    assert (await scm.branch_pipeline("main")).checks is Checks.FAILED


@pytest.mark.parametrize("by", ["classic", "ruleset"])
async def test_a_licence_bot_passes_nothing_before_the_required_tests_appear(github, github_plugin, by):
    api, scm = github.project, github_plugin()
    api.protect(by, checks=["test"])
    api.status(propose(api).sha, "license/cla", "success")
    assert await pipeline(scm) == Pipeline(checks=Checks.RUNNING, awaited=("test",))
    run = api.run_workflow("fix", "success")
    assert (await pipeline(scm)).checks is Checks.PASSED
    api.add_job(run, "test", "failure")
    assert (await pipeline(scm)).checks is Checks.FAILED


async def test_a_required_workflow_is_awaited_and_so_is_a_check_from_the_app_that_is_named(
    github, github_plugin
):
    api, scm = github.project, github_plugin()
    checks = {"required_status_checks": [{"context": "test", "integration_id": 7}]}
    api.rules = [
        {"type": "required_status_checks", "parameters": checks},
        {"type": "workflows", "parameters": {"workflows": [{"path": ".github/workflows/scan.yml"}]}},
    ]
    pull = propose(api)
    api.run_workflow("fix", "success")
    assert (await pipeline(scm)).awaited == ("test", "scan.yml")
    api.check(pull.sha, "test", "success", app=7)
    api.run_workflow("fix", "success", name="Scan", path=".github/workflows/scan.yml")
    assert (await pipeline(scm)).checks is Checks.PASSED


async def test_a_stopped_run_is_named_and_is_run_again_unless_it_waits_for_a_person(github, github_plugin):
    api, scm = github.project, github_plugin()
    propose(api)
    with pytest.raises(Refused, match="no run of this commit"):
        await scm.rerun(1, await pipeline(scm))
    run = api.run_workflow("fix", "cancelled")
    for result in ("waiting", "action_required", "stale", "cancelled"):
        api.set_result(run, result)
        seen = await pipeline(scm)
        assert (seen.checks, seen.stopped) == (Checks.RUNNING, ("CI",))
        if result in ("waiting", "action_required"):
            with pytest.raises(Refused, match="Only a person can approve or repeat CI"):
                await scm.rerun(1, seen)
    failed = api.run_workflow("fix", "failure", name="Lint")
    for _ in range(2):
        await scm.rerun(1, seen)
    assert (run["run_attempt"], failed["run_attempt"], (await pipeline(scm)).stopped) == (2, 2, ())


async def test_a_token_that_may_not_read_check_runs_uses_the_rest_and_says_so(github, github_plugin):
    api, scm = github.project, github_plugin()
    github.denied = ["check-runs"]
    api.protect(checks=["test"])
    api.status(propose(api).sha, "license/cla", "success")
    assert await pipeline(scm) == Pipeline(checks=Checks.RUNNING, awaited=("test",), unread=("check runs",))
    api.run_workflow("fix", "failure", "2 is not 3")
    assert "2 is not 3" in await scm.failure_log(await pipeline(scm))
    api.run_workflow("fix", "success")
    seen = await pipeline(scm)
    assert (seen.checks, seen.unread) == (Checks.PASSED, ("check runs",))
    assert "may not read check runs" in await scm.examine() and len(github.calls("check-runs")) == 1
