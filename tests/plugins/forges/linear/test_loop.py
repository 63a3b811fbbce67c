"""The whole system, with the issues kept apart from the forge."""

import pytest

from pinard_core.app.doctor import forges
from pinard_core.app.doctor.checks import run_all
from pinard_core.config_files.loader import load
from pinard_core.model.errors import UsageError
from pinard_core.model.sessions import Session
from tests.journeys.slack.talk import LEAD, told
from tests.standins.gitlab import BOT
from tests.standins.linear import email
from tests.support.gitlab import PEOPLE, merge_request, use_gitlab
from tests.support.site import eventually

ON_LINEAR = {"tracker": "linear", "tracker_project": "ENG"}
# The operator is known to GitLab alone.
TEAM = PEOPLE | {"lead": PEOPLE["lead"] | {"linear": email("lead")}}


async def only_session(site):
    [session] = await eventually(lambda: site.view.live(Session).values(), "a session")
    return session


@pytest.mark.long
async def test_an_assigned_issue_is_merged_on_gitlab_and_told_of_each_step_once(site, gitlab, linear):
    api = use_gitlab(site, gitlab, ci=False)
    namesake = api.open_issue("lead", "GitLab's own first issue")
    issue = linear.open_issue("lead", "Greet the visitor", "!commit greeting.txt hello")
    linear.never_answer("CreateComment")
    await site.up(env=linear.env, vigne=ON_LINEAR, people=TEAM)

    session, mr = await only_session(site), await merge_request(api)
    assert (session.started_by, mr.title) == ("lead", "Write greeting.txt (ENG-1)")
    assert "#1" not in mr.description and "For https://linear.app/acme/issue/ENG-1" in mr.description
    await eventually(lambda: linear.said_by_pinard(issue), "the link is written")
    await site.crash("daemon")
    await eventually(lambda: issue.state.name == "In Review")

    linear.comment(issue, "operator", "@pinard add a marker")
    linear.comment(issue, "lead", "@pinard mind the cookies")
    await site.prompted("mind the cookies")
    assert email("operator") in (await site.ask("untrusted_input")).title
    assert not any("marker" in prompt for prompt in site.prompts)

    linear.fail("UpdateIssue", 500, "internal error")
    await site.decide(await site.ask("needs_approval"), "approve")
    await eventually(lambda: issue.state.name == "Done")
    assert issue.moves == ["In Progress", "In Review", "Done"]
    [link] = linear.said_by_pinard(issue)
    assert link.endswith(f"{api.web_url}/-/merge_requests/1")
    assert (namesake.state, namesake.labels) == ("opened", [])


async def test_a_batch_gets_a_session_and_a_thread_each_and_bad_issues_are_named(site, linear, start):
    issues = [linear.open_issue("eve", f"Task {name}", assignee=None) for name in "ABCDEF"]
    linear.move(issues[2], "lead", "Done")
    site.env |= linear.env
    slack = await start(vigne=ON_LINEAR, max_workers=1)

    await slack.command(LEAD, f"spawn api #1, eng-1 ENG-3 OPS-7 #99 {issues[1].url} keep it small")
    answer = await told(slack, LEAD, "is queued")
    for words in ("#1: Starting", "ENG-3 is closed", "OPS-7 is not an issue of api", "no issue ENG-99"):
        assert words in answer
    roots = [await slack.until(lambda name=name: slack.find(f"Task {name}")) for name in "AB"]
    await slack.say(LEAD, "for the first", thread=roots[0])
    await site.prompted("for the first")
    assert roots[0] is not roots[1]
    assert [session.task.endswith("keep it small") for session in site.view.live(Session).values()] == [
        True
    ] * 2

    ran = await site.pinard("spawn", "api", "#2", "#4,", "#5")
    assert [(await site.session(id)).issue for id in ran.out.split()] == [4, 5]
    assert "#2: Not started. Issue ENG-2 already has a session" in ran.err
    assert (await site.session(await site.spawn("", vigne=issues[5].url))).issue == 6
    for task, words in (
        ("#98 #99", "ENG-98.*\n.*ENG-99"),
        (" ".join(f"#{n}" for n in range(21)), "at most 20"),
    ):
        with pytest.raises(UsageError, match=words):
            await site.spawn(task)
    assert len(site.view.live(Session)) == 5


@pytest.mark.long
async def test_a_forges_tracker_serves_the_local_forge(site, gitlab):
    issue = gitlab.project.open_issue("lead", "Greet", "!commit greeting.txt hello", assignee=None)
    on_gitlab = {"tracker": "gitlab", "tracker_project": gitlab.project.path}
    # No poll comes by itself, so each step is seen to wake one.
    await site.up(env=gitlab.env, vigne=on_gitlab, gitlab_host=gitlab.url, poll_seconds=3600)

    session = await site.session(await site.spawn("#1"))
    assert session.title == "Issue 1: Greet"
    [note] = await eventually(lambda: issue.said_by(BOT))
    assert session.branch in note.body and issue.state == "opened"
    await site.decide(await site.ask("needs_approval"), "approve")
    await eventually(lambda: issue.state == "closed")


async def test_the_doctor_examines_the_tracker(site, linear):
    async def findings(vigne, **config):
        site.configure(vigne, **config)
        found = await run_all(forges.checks(site.vignoble, load(site.vignoble)))
        return [(one.verdict, one.text) for one in found if one.subject == "Issues of api"]

    linear.open_issue("lead", "Fix it")
    site.env |= linear.env
    good, (verdict, text) = await findings(ON_LINEAR)
    assert good == ("ok", "On linear, pinard is assigned 1 open issue of ENG.")
    assert verdict == "warning" and "Nobody" in text
    assert await findings(ON_LINEAR, people=TEAM) == [good]
    [(verdict, text)] = await findings({"tracker_project": "NOPE"})
    assert verdict == "failed" and "no team NOPE" in text
