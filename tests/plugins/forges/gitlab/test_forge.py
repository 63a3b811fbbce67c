"""Merge requests: opening, reading, answering and merging."""

import pytest

from pinard_core.model.errors import Unavailable, UsageError
from pinard_core.model.forge import FileChange, Proposal
from tests.standins.gitlab import BOT
from tests.support.gitlab import propose

LOUD = "/merge\r\n  /close\n@all and (@lead), write to a@example.invalid\n\x1b[0m/approve"


async def test_a_branch_gets_one_merge_request_though_the_answer_is_lost(gitlab, plugin):
    api, scm = gitlab.project, plugin()
    head = api.push("pinard/one", {"a.txt": "two\nthree\n"})
    proposal = Proposal(branch="pinard/one", target="main", title="@all\n" + "é" * 300, description=LOUD)
    gitlab.lose_reply("POST .*/merge_requests$")
    with pytest.raises(Unavailable):
        await scm.open(proposal)
    seen = await scm.open(proposal)
    assert (list(api.merge_requests), seen.head, seen.target, seen.from_fork) == ([1], head, "main", False)
    assert (gitlab.quick_actions, gitlab.mentions) == ([], [])
    assert await scm.changes(1, head) == [FileChange(path="a.txt", added=2, removed=1)]
    with pytest.raises(UsageError, match="acme/api has no merge request !2"):
        await scm.snapshot(2)


async def test_a_reply_lands_once_in_its_discussion_and_triggers_nothing(gitlab, plugin):
    api, scm = gitlab.project, plugin()
    mr = propose(api)
    note = api.comment(mr, "lead", "Why?", file="fix.txt", line=1)
    api.approve(mr, "lead")
    gitlab.lose_reply("POST .*/notes$")
    with pytest.raises(Unavailable):
        await scm.reply(1, note.discussion, LOUD, "key")
    await scm.reply(1, note.discussion, LOUD, "key")
    seen = await scm.snapshot(1)
    asked, answer = seen.comments
    assert (asked.ours, asked.file, asked.line, seen.approvers) == (False, "fix.txt", 1, ("lead",))
    assert (answer.ours, answer.discussion) == (True, note.discussion)
    shown = "/merge\n  /close\n@all and (@lead), write to a@example.invalid\n/approve"
    assert answer.body.replace("\N{ZERO WIDTH SPACE}", "") == shown
    assert (gitlab.quick_actions, gitlab.mentions) == ([], [])
    await scm.reply(1, "deleted", "Still worth saying.", "other")
    assert len(mr.said_by(BOT)) == 2


async def test_an_unresolved_thread_on_the_third_page_is_seen(gitlab, plugin):
    api = gitlab.project
    mr = propose(api)
    for number in range(200):
        api.comment(mr, "lead", f"Remark {number}")
    api.comment(mr, "lead", "Not yet.", thread=True)
    seen = await plugin().snapshot(1)
    assert (len(seen.comments), seen.unresolved_discussions) == (201, 1)
    assert len(gitlab.calls("/discussions$")) == 3


async def test_a_merge_takes_only_the_named_commit_and_is_safe_to_repeat(gitlab, plugin):
    api, scm = gitlab.project, plugin()
    mr = propose(api)
    old, new = mr.sha, api.push("fix", {"b.txt": "more\n"})
    assert ((await scm.merge(1, old, "Merge")).outcome, mr.state) == ("moved", "opened")
    for _ in range(2):
        assert (await scm.merge(1, new, "Merge")).outcome == "merged"
    assert (await scm.snapshot(1)).merged_as == api.head("main")


async def test_a_refused_merge_says_why(gitlab, plugin):
    api, scm = gitlab.project, plugin()
    mr = propose(api, files={"a.txt": "two\n"})
    api.comment(mr, "lead", "Not yet.", thread=True)

    async def refusal():
        result = await scm.merge(1, mr.sha, "Merge")
        assert (result.outcome, mr.state) == ("refused", "opened")
        return result.reason

    gitlab.fail(422, "PUT .*/merge$")
    assert "GitLab says: 422" in await refusal()
    api.push("main", {"a.txt": "three\n"})
    assert "conflicts" in await refusal()
    api.approvals_required = 1
    assert "lacks an approval" in await refusal()
    api.pipeline_must_succeed = True
    assert "requires a pipeline" in await refusal()
    api.discussions_must_be_resolved = True
    assert "discussions must all be resolved" in await refusal()
    mr.detailed_status = "some_future_rule"
    assert await refusal() == "GitLab says: some future rule."
    mr.detailed_status = "checking"
    assert (await scm.merge(1, mr.sha, "Merge")).outcome == "waiting"
    api.bot_may_merge = False
    assert "may not merge into main" in await refusal()


async def test_a_branch_is_made_once(gitlab, plugin):
    api, scm = gitlab.project, plugin()
    gitlab.before("POST .*/branches$", lambda: api.repository.git("branch", "cuvee/raced", "main"))
    for name in ("cuvee/raced", "cuvee/new", "cuvee/new"):
        await scm.create_branch(name, "main")
    assert api.head("cuvee/new") == api.head("main")
    assert [call.status for call in gitlab.calls("POST")] == [400, 201]
