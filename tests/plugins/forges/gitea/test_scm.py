"""What is Gitea's own, beyond the contracts."""

import pytest

from pinard_core.contracts.support import until
from pinard_core.features.issues.model.rules import vouched
from pinard_core.model.errors import PinardError, UsageError
from pinard_core.model.forge import Checks
from tests.plugins.forges.gitea.people import BOT
from tests.plugins.forges.gitea.runner import Runner, workflow
from tests.plugins.forges.gitea.server import OWNER

pytestmark = pytest.mark.agents


async def test_a_private_jobs_log_needs_an_owner_and_a_tags_run_is_told_from_the_branchs(
    gitea, project, plugin
):
    await project.commit(
        "main", ".gitea/workflows/ci.yml", workflow("{push: {branches: [main], tags: ['*']}}")
    )
    runner, scm = await Runner(project).register(), plugin()
    await runner.finish(await runner.take(), "success")
    await project.propose()
    await project.merge(1)
    await runner.finish(await runner.take(), "success")
    await project.call("lead", "POST", "tags", tag_name="v1", target="main")
    await runner.finish(await runner.take(), "failure", "::group::Publish\n\x1b[31mno registry\x1b[0m")

    seen = await until(
        lambda: scm.snapshot(1), lambda it: [run.checks for run in it.tag_pipelines] == [Checks.FAILED]
    )
    [tag] = seen.tag_pipelines
    assert (seen.target_pipeline.name, seen.target_pipeline.checks, tag.name) == ("main", Checks.PASSED, "v1")
    assert "only to an owner" in await scm.failure_log(tag)
    owners = plugin(token=await gitea.token(user=OWNER))
    assert await owners.failure_log(tag) == "Job CI / test (push) failed:\nPublish\nno registry"


async def test_a_thread_on_a_late_page_counts_until_it_is_resolved_and_our_answer_never_does(project, plugin):
    scm = plugin()
    await project.propose()
    for number in range(6):
        await project.review("viewer", 1, body=f"Remark {number}")
    await project.review("lead", 1, "PENDING", "Not sent yet", [("a.txt", 1, "A draft")])
    await project.review("operator", 1, lines=[("a.txt", 2, "Why two?")])
    *remarks, asked = (await scm.snapshot(1)).comments
    assert [one.body for one in remarks] == [f"Remark {number}" for number in range(6)]
    await scm.reply(1, asked.discussion, "Ask @viewer.", "key")

    seen = await scm.snapshot(1)
    assert (seen.unresolved_discussions, seen.pipeline.checks) == (1, Checks.NONE)
    assert await scm.poll({1: seen}) == set()
    await project.resolve("operator", asked.id)
    assert await scm.poll({1: seen}) == {1}
    assert (await scm.snapshot(1)).unresolved_discussions == 0


async def test_the_branchs_protection_applies_and_a_draft_is_no_conflict(project, plugin):
    scm = plugin()
    head = (await project.propose())["head"]["sha"]
    await project.protect(enable_status_check=True, status_check_contexts=["ci", "lint/*"])

    async def merging():
        return await until(lambda: scm.merge(1, head, "Merge"), lambda it: it.outcome != "waiting")

    await project.status(head, "success")
    assert (await scm.snapshot(1)).pipeline.awaited == ("lint/*",)
    assert "status checks" in (await merging()).reason
    for number in range(6):
        await project.status(head, "failure" if number == 0 else "success", f"lint/{number}")
    assert (await scm.snapshot(1)).pipeline.checks is Checks.FAILED
    await project.status(head, "success", "lint/0")
    await project.call(OWNER, "PATCH", "branch_protections/main", required_approvals=1)
    assert "lacks an approval" in (await merging()).reason

    await project.review("operator", 1, "APPROVED")
    await project.call("lead", "PATCH", "pulls/1", title="WIP: Fix it")
    seen = await scm.snapshot(1)
    assert (seen.draft, seen.conflict, seen.approvers) == (True, False, ("operator",))
    assert "draft" in (await merging()).reason
    await project.call("lead", "PATCH", "pulls/1", title="Fix it")
    await project.call(OWNER, "PATCH", "", default_merge_style="squash", has_pull_requests=True)
    assert (await merging()).outcome == "merged"
    assert len((await project.get(f"git/commits/{await project.tip('main')}"))["parents"]) == 1
    assert await project.tip("fix") == head


async def test_fast_forward_only_gets_a_rebase_and_an_owner_sees_every_rule(gitea, project, plugin):
    scm = plugin(token=await gitea.token(user=OWNER))
    old = (await project.propose())["head"]["sha"]
    await project.commit("main", "b.txt", "later\n")
    await project.allow_only("allow_fast_forward_only_merge")
    await project.protect(block_on_rejected_reviews=True, block_on_official_review_requests=True)
    await project.review("operator", 1, "REQUEST_CHANGES", "Not so.")
    await project.call("lead", "POST", "pulls/1/requested_reviewers", reviewers=["viewer"])
    seen = await scm.snapshot(1)
    assert (seen.behind, seen.method, len(seen.blockers)) == (True, "fast-forward", 2)
    assert (await scm.merge(1, old, "Merge")).reason == " ".join(seen.blockers)
    await project.call(OWNER, "DELETE", "branch_protections/main")
    assert await scm.poll({1: seen}) == {1}
    await scm.update_branch(1, old)
    new = await project.tip("fix")
    await until(lambda: scm.merge(1, new, "Merge"), lambda it: it.outcome == "merged")
    assert await project.tip("main") == new != old
    assert len((await project.get(f"git/commits/{new}"))["parents"]) == 1


async def test_an_assignment_does_not_vouch_for_words_that_their_author_can_change_unseen(project, plugin):
    tracker = plugin("tracker")
    own = await project.issue("lead", "Mine", assigner="operator")
    theirs = await project.issue("viewer", "Theirs", "Harmless", assigner="lead")
    for number in range(6):
        await project.comment("lead", theirs, f"Note {number}")
    await project.call("viewer", "PATCH", f"issues/{theirs}", body="Harmful")

    async def starts(number):
        return vouched(
            await tracker.issue(number), await tracker.history(number), {"lead", "operator"}.__contains__
        )

    assert (await starts(own), await starts(theirs)) == (True, False)
    assert len((await tracker.history(theirs)).comments) == 6
    pull = await project.propose()
    await project.call("lead", "PATCH", f"issues/{pull['number']}", assignees=[BOT])
    assert [issue.number for issue in await tracker.assigned()] == [own, theirs]
    with pytest.raises(UsageError):
        await tracker.issue(pull["number"])


async def test_each_mistake_in_the_settings_is_named(gitea, plugin):
    for settings, cause in [
        ({"token": ""}, "has no Gitea token"),
        ({"token": "0" * 40}, "refuses Pinard's token"),
        ({"token": await gitea.token(["read:user"])}, "lacks a scope"),
        ({"repo": "owner/other"}, "has no project owner/other"),
        ({"host": ""}, "Set gitea_host"),
    ]:
        with pytest.raises(PinardError, match=cause):
            await plugin(**settings).examine()
