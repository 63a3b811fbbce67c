"""From a task to a plan to the work, through a whole Pinard."""

import os
import signal
from pathlib import Path

import pytest

from pinard_core.features.plan_first.asks import OUTDATED
from pinard_core.model.errors import Refused
from pinard_core.model.events import Answer, PermissionRequested, TurnEnded
from tests.journeys.surfaces.conftest import discord, slack  # noqa: F401
from tests.journeys.surfaces.platforms import OnDiscord, OnSlack
from tests.journeys.surfaces.team import start
from tests.standins import puppet

pytestmark = pytest.mark.long


async def plan(site, words):
    return await site.ask("plan_first", lambda ask: words in ask.parts[0].text)


async def test_a_confined_agent_edits_nothing_until_start_whatever_dies(site):
    site.use_defaults()
    await site.up()
    task = "Fix it\n!write a.txt x\n!do touch b.txt 2>&1\n!run cat README.md\n!say First plan"
    id = (await site.pinard("spawn", "api", "--plan", task)).out.strip()
    first = await plan(site, "First plan")
    said = first.parts[0].text
    assert (first.parts[0].style, said.split("\n")[0]) == ("markdown", "denied")
    assert "Read-only file system\n\n# api" in said
    assert "Plan first." in site.prompts[0]
    assert await site.events(id, Answer) == []

    await site.send(id, "!repeat 50001 x")
    assert (await site.closed(first)).outcome == OUTDATED
    with pytest.raises(Refused, match="Outdated"):
        await site.decide(first, "start")
    assert "limit is 50,000" in (await site.event(id, TurnEnded, lambda t: t.outcome == "failed")).error
    await site.send(id, "!say Second plan")
    await site.decide(await plan(site, "Second plan"), "changes", "!say Third plan")
    third = await plan(site, "Third plan")

    os.kill((await site.session(id, status="needs_input")).worker_pid, signal.SIGKILL)
    await site.crash("daemon")
    session = await site.session(id, launch=2, status="needs_input")
    assert [ask.id for ask in site.asks()] == [third.id]
    assert site.git("status", "--porcelain", cwd=session.workspace) == ""

    await site.decide(third, "start", "!write a.txt x\n!commit b.txt y")
    await site.crash("daemon")
    await site.ask("needs_approval")
    assert Path(session.workspace, "a.txt").exists()
    assert "Plan first." not in await site.prompted("tester pressed Start")
    assert len(puppet.entries(site.log, "session/new")) == 1
    assert await site.events(id, PermissionRequested) == []


async def test_an_agents_own_plan_mode_parks_it_and_it_only_reads_from_then_on(site):
    await site.up(permissions="auto")
    gate = site.folder / "go"
    id = await site.spawn(f"!wait {gate}\n!hand-over # Own plan\n!write early.txt x")
    await site.send(id, "!write queued.txt x\n!say Newer plan")
    gate.touch()
    newer = await plan(site, "Newer plan")
    assert (await site.events(id, TurnEnded))[0].plan == "# Own plan"
    assert "allow-once" not in puppet.decisions(site.log)

    await site.decide(newer, "start", "!hand-over # Next plan")
    parked = await plan(site, "Next plan")
    await site.session(id, runtime="stopped", status="needs_input")
    await site.decide(parked, "start", "!write late.txt x")
    await site.session(id, lambda session: session.work.uncommitted == ("late.txt",))


async def test_a_long_plan_is_read_whole_and_decided_in_chat(site, slack, discord):  # noqa: F811
    await start(site, slack=slack, discord=discord)
    on_slack, on_discord = await OnSlack(slack).ready(), await OnDiscord(discord, "operator").ready()
    await discord.command(on_discord.user, "spawn", project="api", task="!say Short plan", plan=True)
    id = (await plan(site, "Short plan")).session
    here, there = await on_discord.thread(id), await on_slack.thread(id)
    await on_discord.status(here, "Waiting for Start")
    card = await on_discord.posted(here, "Short plan", "Start")
    await on_discord.answer(card, "Request changes", "!repeat 4000 step \n!say Last step")
    await on_discord.closed(card, "Changes requested by operator")

    for chat, thread in ((on_discord, here), (on_slack, there)):
        card = await chat.posted(thread, "Read the whole of it above", "Start")
        assert "step \nLast step" in chat.whole(thread) or "step\nLast step" in chat.whole(thread)
    await on_slack.click(card, "Start")
    await on_slack.closed(card, "Started by lead")
    await site.prompted("lead pressed Start")
