"""GitLab's own rules for checks and merges, beyond the contract."""

from datetime import timedelta

import pytest

from pinard_core.model.errors import Refused
from pinard_core.model.forge import Checks, Proposal
from tests.standins.gitlab import BOT
from tests.support.gitlab import propose

REQUEST = "merge_request_event"
MESSAGE = "Merge pinard/fix: a session\n\nApproved by lead."


async def pipeline(scm):
    return (await scm.snapshot(1)).pipeline


async def noticed(scm, change, polls=1):
    watched = {1: await scm.snapshot(1)}
    assert await scm.poll(watched) == set()
    change()
    assert any([await scm.poll(watched) for _ in range(polls)])
    return await scm.snapshot(1)


async def test_the_newest_pipeline_of_each_kind_counts_and_all_failures_are_reported(gitlab, plugin):
    api, scm = gitlab.project, plugin()
    mr = propose(api)
    api.run_pipeline(mr, "failed", log="tests broke")
    lint = api.run_pipeline(mr, source=REQUEST)
    assert (await pipeline(scm)).checks is Checks.RUNNING
    api.set_status(lint, "failed", log="lint broke")
    log = await scm.failure_log(await pipeline(scm))
    assert "tests broke" in log and "lint broke" in log
    api.run_pipeline(mr, "success", source=REQUEST)
    assert (await pipeline(scm)).checks is Checks.FAILED
    api.run_pipeline(mr, "success")
    api.run_pipeline(mr, "failed", source="schedule")
    assert (await pipeline(scm)).checks is Checks.PASSED
    mr.detailed_status = "preparing"
    assert (await pipeline(scm)).checks is Checks.RUNNING


async def test_an_external_status_check_counts_and_never_stands_in_for_the_pipeline(gitlab, plugin):
    api, scm = gitlab.project, plugin()
    api.status_checks, mr = ["licences"], propose(api)
    api.answer_check(mr, "licences", "passed")
    assert (await pipeline(scm)).checks is Checks.RUNNING
    api.run_pipeline(mr, "success")
    red = (await noticed(scm, lambda: api.answer_check(mr, "licences", "failed"), polls=2)).pipeline
    assert red.checks is Checks.FAILED and "licences" in await scm.failure_log(red)
    await scm.rerun(1, red)
    assert api.checks_of(mr) == {"licences": "pending"}


async def test_a_cancelled_pipeline_is_stopped_and_a_manual_job_is_left_to_people(gitlab, plugin):
    api, scm = gitlab.project, plugin()
    run = api.run_pipeline(propose(api), "canceled")
    stopped = await pipeline(scm)
    assert (stopped.checks, stopped.stopped) == (Checks.RUNNING, ("branch pipeline",))
    for _ in range(2):
        await scm.rerun(1, stopped)
    assert (run.status, len(gitlab.calls("POST")), (await pipeline(scm)).stopped) == ("running", 1, ())
    api.set_status(run, "manual")
    with pytest.raises(Refused, match="waits for a manual job"):
        await scm.rerun(1, await pipeline(scm))
    api.set_status(run, "some_future_state")
    assert (await pipeline(scm)).stopped


async def test_a_failed_job_is_run_again_in_its_own_pipeline_and_is_no_new_failure(gitlab, plugin):
    api, scm = gitlab.project, plugin()
    parent = api.run_pipeline(propose(api), "success")
    child = api.add_child(parent, "failed")
    parent.status = "failed"
    await scm.rerun(1, await pipeline(scm))
    assert child.status == "running"
    api.retry(parent)
    api.add_job(parent, "later", "created")
    parent.status = "failed"
    assert (await pipeline(scm)).checks is Checks.RUNNING


async def test_a_pipeline_that_is_skipped_or_never_comes_is_missing(gitlab, plugin):
    api, scm = gitlab.project, plugin()
    mr = propose(api)

    def wait():
        gitlab.clock.skew += timedelta(minutes=11)

    for never in ((await noticed(scm, wait)).pipeline, await pipeline(plugin())):
        assert (never.checks, never.missing) == (Checks.NONE, True)
    api.push("fix", {"b.txt": "more\n"})
    assert (await pipeline(scm)).checks is Checks.RUNNING
    api.run_pipeline(mr, "skipped")
    api.pipeline_must_succeed = True
    seen = await scm.snapshot(1)
    assert seen.pipeline.missing and seen.blockers == ("The project requires a pipeline that has passed.",)
    await scm.rerun(1, seen.pipeline)
    assert api.pipelines[-1].source == REQUEST


async def test_a_train_is_joined_at_the_approved_commit_and_followed_to_the_end(gitlab, plugin):
    api, scm = gitlab.project, plugin()
    mr = propose(api)
    api.run_pipeline(mr, "success", source=REQUEST)
    await scm.snapshot(1)
    api.merge_trains, api.merge_method, api.squash_option = True, "ff", "always"
    gitlab.before("POST .*/merge_trains/", lambda: api.push("fix", {"b.txt": "unseen\n"}))
    assert ((await scm.merge(1, mr.sha, MESSAGE)).outcome, api.train) == ("moved", {})
    api.run_pipeline(mr, "success", source=REQUEST)
    for _ in range(2):
        assert (await scm.merge(1, mr.sha, MESSAGE)).outcome == "waiting"
    seen = await scm.snapshot(1)
    assert (seen.queued, seen.method, seen.pipeline.checks) == (True, "squash and merge train", Checks.PASSED)
    for _ in range(2):
        await scm.dequeue(1)
    seen = await scm.snapshot(1)
    assert (seen.queued, seen.pipeline.checks) == (False, Checks.PASSED)
    await scm.merge(1, mr.sha, MESSAGE)
    seen = await noticed(scm, lambda: api.finish_train(mr, "success"))
    assert (seen.state, seen.queued, seen.merged_as) == ("merged", False, api.head("main"))
    assert gitlab.calls("PUT .*/merge$") == []


async def test_the_failure_that_drops_it_from_a_train_counts_for_that_commit_alone(gitlab, plugin):
    api, scm = gitlab.project, plugin()
    api.merge_trains, mr = True, propose(api)
    api.run_pipeline(mr, "success", source=REQUEST)
    await scm.merge(1, mr.sha, MESSAGE)
    seen = await noticed(scm, lambda: api.finish_train(mr, "failed", "breaks with the one ahead"))
    assert (seen.queued, seen.pipeline.checks) == (False, Checks.FAILED)
    assert "breaks with the one ahead" in await scm.failure_log(seen.pipeline)
    api.push("fix", {"b.txt": "mended\n"})
    assert (await pipeline(scm)).checks is Checks.RUNNING


async def test_a_branch_is_behind_though_a_missing_approval_hides_it_and_a_failed_rebase_says_why(
    gitlab, plugin
):
    api, scm = gitlab.project, plugin()
    api.merge_method, api.approvals_required, mr = "rebase_merge", 1, propose(api)
    seen = await noticed(scm, lambda: api.push("main", {"b.txt": "later\n"}))
    assert (seen.behind, len(seen.blockers), seen.method) == (True, 1, "semi-linear merge")
    api.rebase_error = "The rebase pre-receive hook failed: unsigned commit."
    with pytest.raises(Refused, match=r"unsigned commit\. Rebase it on main"):
        await scm.update_branch(1, mr.sha)


async def test_a_project_that_defaults_to_a_squash_gets_one_in_its_own_words(gitlab, plugin):
    api, scm = gitlab.project, plugin()
    api.merge_method, api.squash_option, api.squash_commit_template = "ff", "default_on", "feat: %{title}"
    head = api.push("pinard/fix", {"a.txt": "two\n"})
    await scm.open(Proposal(branch="pinard/fix", target="main", title="Fix it", description=""))
    assert (await scm.merge(1, head, MESSAGE)).outcome == "merged"
    assert api.repository.git("show", "-s", "--format=%s", "main") == "feat: Fix it"


async def test_a_request_for_changes_stands_until_that_reviewer_approves(gitlab, plugin):
    api, scm = gitlab.project, plugin()
    mr = propose(api)
    seen = await noticed(scm, lambda: api.request_changes(mr, "lead"))
    assert (seen.objectors, seen.blockers) == (("lead",), ())
    assert (await noticed(scm, lambda: api.approve(mr, "lead"), polls=2)).objectors == ()
    assert (await noticed(scm, lambda: api.request_changes(mr, "lead"), polls=2)).objectors == ("lead",)


async def test_every_rule_that_blocks_is_shown_no_merge_is_sent_and_its_end_is_noticed(gitlab, plugin):
    api, scm = gitlab.project, plugin()
    mr = propose(api)
    api.run_pipeline(mr, "success")
    for status, words in {"merge_request_blocked": "merged first", "new_rule": "says: new rule"}.items():
        mr.detailed_status = status
        [blocker] = (await scm.snapshot(1)).blockers
        assert words in blocker and (await scm.merge(1, mr.sha, MESSAGE)).reason == blocker
    gitlab.clock.skew += timedelta(hours=1)
    assert (await noticed(scm, lambda: setattr(mr, "detailed_status", ""))).blockers == ()
    api.bot_may_merge = False
    assert "may not merge into main" in (await scm.snapshot(1)).blockers[0]
    assert (await noticed(scm, lambda: setattr(api, "bot_may_merge", True), polls=2)).blockers == ()
    assert gitlab.calls("PUT") == []


async def test_changes_are_listed_though_gitlab_fails_on_long_pages(gitlab, plugin):
    mr = propose(gitlab.project, files={f"{number}.txt": "text\n" for number in range(31)})
    assert len(await plugin().changes(1, mr.sha)) == 31


async def test_a_reviewer_whose_token_pinard_has_is_still_heard(gitlab, plugin):
    api, scm = gitlab.project, plugin()
    note = api.comment(propose(api), BOT, "Why?", thread=True)
    await scm.reply(1, note.discussion, "Because.", "key")
    assert [comment.ours for comment in (await scm.snapshot(1)).comments] == [False, True]


async def test_a_branch_and_a_tag_that_pass_on_the_merged_commit_are_each_news(gitlab, plugin):
    api = gitlab.project
    api.merge(propose(api), "lead")
    api.tag("v1")
    for ref in ("main", "v1"):
        api.run_pipeline(ref, "success")
    seen = await plugin().snapshot(1)
    assert len({run.id for run in (seen.target_pipeline, *seen.tag_pipelines) if run.checks.green}) == 2
