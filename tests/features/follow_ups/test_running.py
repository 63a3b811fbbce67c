"""Follow-up tasks, on a whole installation."""

import json
import os
import signal
from functools import partial

import pytest

from pinard_core.model.errors import UsageError
from pinard_core.model.events import Notice, TurnEnded
from pinard_core.model.sessions import Session
from tests.support.gitlab import use_gitlab
from tests.support.records import text_of

pytestmark = pytest.mark.long


def suggest(text, **more):
    return f"!tool suggest {json.dumps({'kind': 'follow-up', 'text': text, **more})}"


async def offered(site, words):
    return await site.ask("follow_up", lambda ask: words in text_of(ask))


async def started(site, ask):
    await site.decide(ask, "start")
    sessions = partial(site.view.live, Session)
    return await site.view.until(
        lambda: next((s for s in sessions().values() if s.task in text_of(ask)), None), 90
    )


async def test_a_follow_up_waits_for_the_merge_if_there_is_one_to_wait_for(site, tmp_path):
    site.git("clone", "-q", str(site.repo), str(tmp_path / "web"))
    site.config["vignes"]["web"] = {"path": str(tmp_path / "web")}
    await site.up()
    orders = (
        "!commit a.txt new",
        suggest("Call it", project="wbe"),
        suggest("Call it", project="web", why="New."),
    )
    first = await site.spawn("\n".join(("Add the endpoint", *orders)))
    assert "Did you mean 'web'?" in (await site.event(first, TurnEnded)).summary
    ask = await offered(site, "Call it")
    assert list(ask.options) == ["start", "ignore"]
    with pytest.raises(UsageError):
        await site.decide(ask, "file")
    linked = await started(site, ask)
    assert (linked.vigne, linked.started_by, list(linked.holds)) == ("web", "tester", [f"after:{first}"])
    await site.event(first, Notice, lambda notice: notice.card.title == "Its follow-up is “Call it”, in web.")
    assert "Add the endpoint" in (await site.event(linked.id, Notice)).card.title

    # Started in the middle of a turn that then commits nothing.
    gate = tmp_path / "gate"
    shell = "!do pinard report suggest follow-up Tidy the logs --why 'They are loud'"
    second = await site.spawn(f"{shell}\n!wait {gate}", private=True)
    tidy = await started(site, await offered(site, "They are loud"))
    assert (tidy.private, list(tidy.holds)) == (True, [f"after:{second}"])
    await site.crash("daemon")
    gate.touch()
    await site.prompted(f"This follows up the session {second}")

    await site.session(linked.id, status="waiting", launch=0)
    await site.decide(await site.ask("needs_approval"), "approve")
    assert "Call it" in await site.prompted(f"This follows up the session {first}")
    assert [entry["action"] for entry in site.audit()].count("spawn") == 4


async def test_an_issue_is_filed_once_and_starts_nothing(site, gitlab):
    api = use_gitlab(site, gitlab)
    await site.up()
    tasks = ("Drop the old table\n/close @all", "Second", "Third")
    await site.event(id := await site.spawn("\n".join(map(suggest, tasks))), TurnEnded)
    creation = "POST .*/issues$"

    gitlab.fail(403, creation)
    await site.decide(await offered(site, "Drop"), "file")
    await site.decide(await offered(site, "It was not filed"), "file")
    await site.event(id, Notice, lambda notice: "issue #1" in notice.card.title)
    assert (api.issues[1].title, api.issues[1].assignees, api.issues[1].labels) == (
        "Drop the old table",
        [],
        [],
    )

    gitlab.lose_reply(creation)
    await site.decide(await offered(site, "Second"), "file")
    await site.decide(await offered(site, "the issue may exist"), "ignore")
    gitlab.before(creation, partial(os.kill, site.pid("daemon"), signal.SIGKILL))
    await site.decide(await offered(site, "Third"), "file")
    await site.ask("follow_up", lambda ask: "may exist" in text_of(ask) and "Third" in text_of(ask))
    assert [issue.title for issue in api.issues.values()] == ["Drop the old table", "Second", "Third"]
    assert list(site.view.live(Session)) == [id]
