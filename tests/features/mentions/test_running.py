"""Mentions on the forge, on the whole system."""

import os
import signal
from datetime import timedelta

import pytest

from pinard_core.features.mentions import views
from pinard_core.model.sessions import Session
from tests.features.webhooks.sending import ENV, free_port, hook
from tests.features.webhooks.test_running import listening
from tests.journeys.gitlab.watching import pushed, times_told
from tests.standins.gitlab import BOT
from tests.support import github as on_github
from tests.support.gitlab import propose, use_gitlab
from tests.support.site import eventually

pytestmark = pytest.mark.long


async def polled(forge, pattern):
    enough = len(forge.calls(pattern)) + 2
    await eventually(lambda: len(forge.calls(pattern)) >= enough, "another poll")


def answers(mr):
    return [note.body.partition("\n")[0] for note in mr.said_by(BOT)]


def reviews(site):
    return [(entry["who"], entry["detail"]) for entry in site.audit() if entry["action"] == "review"]


async def test_an_operators_mention_acts_once_and_no_other_does(site, gitlab):
    api = use_gitlab(site, gitlab)
    mr, fork = propose(api), propose(api, "forked")
    fork.fork = True
    api.comment(mr, "lead", f"@{BOT} From before")
    refusal = gitlab.fail(403, "/events$", times=None)
    await site.up()
    await polled(gitlab, "/events$")
    assert not any(health.problems for health in await site.bus.health())
    refusal.clear()
    await polled(gitlab, "/events$")

    api.comment(mr, "viewer", f"@{BOT} From a viewer")
    api.comment(mr, "lead", f"> @{BOT} From a viewer\n\nNo.")
    api.edit_comment(api.comment(mr, "lead", "Nice"), "stranger", f"@{BOT} From an editor")
    api.comment(fork, "lead", f"@{BOT} Fix the fork")
    await eventually(lambda: answers(fork))
    assert answers(fork) == ["Nothing was started: !2 comes from a fork, where Pinard cannot push."]
    assert (answers(mr), site.view.live(Session)) == ([views.EDITED], {})

    # Two tasks come in one poll, and the daemon dies as the first answer is posted.
    daemon = site.pid("daemon")
    gitlab.before("POST .*/notes$", lambda: os.kill(daemon, signal.SIGKILL))
    remark = api.comment(mr, "lead", "This is too quiet", file="fix.txt", line=1)
    api.comment(mr, "stranger", "From a stranger", reply_to=remark)
    first = api.comment(mr, "operator", "typo", reply_to=remark)
    api.edit_comment(first, "operator", f"@{BOT} First task\n!commit fix.txt TEXT")
    api.comment(mr, "operator", f"@{BOT} Second task")
    await pushed(api, mr, "fix.txt", "TEXT")
    await site.prompted("Second task")
    prompt = await site.prompted("First task")
    assert "This is too quiet" in prompt and "fix.txt:1" in prompt
    assert mr.discussions[remark.discussion][-1].author == BOT

    api.edit_comment(first, "operator", f"@{BOT} First task, reworded")
    api.comment(mr, "lead", f"@{BOT} review")
    api.comment(mr, "lead", f"@{BOT} Third task")
    await site.prompted("Third task")
    await eventually(lambda: views.REVIEWING in answers(mr))
    await polled(gitlab, "/events$")
    assert [answers(mr).count(text) for text in (views.EDITED, views.STARTED, views.REVIEWING)] == [1, 2, 1]
    assert [times_told(site, f"{nth} task") for nth in ("First", "Second", "Third")] == [1, 1, 1]
    assert [times_told(site, text) for text in ("From ", f"@{BOT} review", "reworded")] == [0, 0, 0]
    [session] = [one for one in site.view.live(Session).values() if not one.reads_only]
    assert (session.started_by, session.title, reviews(site)) == ("operator", "First task", [("lead", "!1")])
    assert site.pid("daemon") != daemon


async def test_an_app_on_github_is_mentioned_by_its_name_and_a_webhook_hurries_the_poll(site, github):
    github.use_app()
    api = on_github.use_github(site, github)
    pull, port = on_github.propose(api), free_port()
    await site.up(env=ENV, poll_seconds=3600, webhooks={"port": port})
    await eventually(lambda: listening(port))
    await eventually(lambda: any(call.status for call in github.calls("pulls/comments$")))
    github.clock.skew += timedelta(seconds=2)
    api.comment(pull, "operator", f"@{github.app.slug} Louder\n!commit fix.txt TEXT")
    await hook(port, "github")
    await pushed(api, pull, "fix.txt", "TEXT")
    await eventually(lambda: pull.comments[1:])
    assert [one["body"].partition("\n")[0] for one in pull.comments[1:]] == [views.STARTED]
