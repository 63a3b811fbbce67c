"""A real agent as régisseur: from a goal in Slack to three merges."""

import os
import signal

import pytest

from pinard_core.model.events import PermissionRequested
from pinard_core.model.sessions import REGISSEUR, Session, workers_in
from tests.agents.tool_calls import CALLS
from tests.journeys.slack.talk import LEAD
from tests.standins import puppet
from tests.support.site import eventually
from tests.support.slack import PEOPLE

pytestmark = pytest.mark.agents

TASKS = [
    {"name": "schema", "vigne": "api", "task": "Schema\n!commit schema.sql users"},
    {"name": "docs", "vigne": "api", "task": "Docs\n!commit login.md how"},
    {
        "name": "login",
        "vigne": "api",
        "task": "Login\n!do cp schema.sql seen.sql && git add seen.sql\n!commit login.py form",
        "after": ["schema"],
    },
]


@pytest.mark.parametrize("name", ["claude-code", "opencode"])
async def test_a_goal_becomes_a_plan_and_three_merges_through_a_crash(
    name,
    setup,
    up,
    model,
    site,
    fake_slack,
):
    slack, call = fake_slack, CALLS[name]
    model.when(
        "Let people sign in",
        call("propose_plan", {"title": "Signing in", "tasks": TASKS}),
        "I have proposed three tasks.",
    )
    model.when("How far are we", call("list", {}), lambda told: f"So far: {told.texts('tool')[-1]}")
    site.env |= slack.env
    await up(
        conductors={"agent": name, "maitres": False, "batch_seconds": 3600},
        agents={"puppet": {"command": puppet.command(log=site.log)}},
        vigne={"agent": "puppet"},
        people=PEOPLE,
        chat={"slack": {"channel": slack.channel}},
    )
    await slack.until(lambda: slack.open_sockets)

    await slack.command(LEAD, "ask Let people sign in")
    card = await slack.until(lambda: slack.find("Signing in", button="Start"))
    await slack.until(lambda: slack.find("I have proposed three tasks."))
    assert not workers_in(site.view.live(Session))
    await slack.click(LEAD, card, "Start")

    def started():
        sessions = {session.title: session.id for session in workers_in(site.view.live(Session)).values()}
        return len(sessions) == len(TASKS) and sessions

    ids = await eventually(started, "three sessions")

    async def merge(title):
        ask = await site.ask("needs_approval", lambda ask: ask.session == ids[title])
        card = await slack.until(lambda: slack.find(f"ask {ask.id}", button="Approve and merge"))
        await slack.click(LEAD, card, "Approve and merge")
        await site.session(ids[title], state="done", reason="merged")

    await merge("Docs")
    await site.session(ids["Login"], status="waiting")
    assert not any("login.py" in prompt for prompt in site.prompts)

    before = await site.session(REGISSEUR)
    os.kill(before.worker_pid, signal.SIGKILL)
    connections = len(slack.calls_to("apps.connections.open"))
    await site.crash("daemon", "bot")
    await slack.until(
        lambda: len(slack.calls_to("apps.connections.open")) > connections and slack.open_sockets
    )

    await slack.command(LEAD, "ask How far are we")
    status = await slack.until(lambda: slack.find("So far:"))
    assert f"{ids['Login']}: waiting" in status
    # It is a new process, in the same conversation.
    assert (await site.session(REGISSEUR)).launch > before.launch
    assert "I have proposed three tasks." in next(r for r in reversed(model.requests) if r.tools)

    await merge("Schema")
    await merge("Login")
    await slack.until(lambda: slack.find("3 of 3 merged"))
    # The third began from the first's merged work.
    assert [site.git("show", f"main:{file}") for file in ("login.md", "login.py", "seen.sql")] == [
        "how",
        "form",
        "users",
    ]
    assert len([message for message in slack.posts() if "of 3 merged" in message]) == 1
    assert await site.events(REGISSEUR, PermissionRequested) == []
