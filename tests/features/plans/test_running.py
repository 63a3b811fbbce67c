"""From the régisseur's proposal to the last merge, on a whole installation."""

import json
import os
import signal

import pytest

from pinard_core.client.records import open_store
from pinard_core.features.plans.daemon import plans
from pinard_core.features.plans.model import Plan
from pinard_core.features.plans.views import plan_card
from pinard_core.features.sessions.daemon import sessions
from pinard_core.model import asks
from pinard_core.model.commands import LOCAL, Decide, Kill, Restore
from pinard_core.model.errors import Refused
from pinard_core.model.events import Answer
from pinard_core.model.roles import Speaker
from pinard_core.model.sessions import REGISSEUR, Session, workers_in
from tests.support.records import an_actor
from tests.support.site import eventually

ON = {"conductors": {"maitres": False}}
TASKS = [
    {"name": "both", "vigne": "api", "task": "!do cp a.txt seen.txt\n!commit c.txt C", "after": ["a", "b"]},
    {"name": "a", "vigne": "api", "task": "!commit a.txt A"},
    {"name": "b", "vigne": "api", "task": "!commit b.txt B"},
]


async def propose(site, tasks, title="The goal"):
    """What the régisseur is told."""
    await site.session(REGISSEUR)
    earlier = {answer.seq for answer in await site.events(REGISSEUR, Answer)}
    await site.send(REGISSEUR, f"!tool propose_plan {json.dumps({'title': title, 'tasks': tasks})}")
    answer = await site.event(REGISSEUR, Answer, lambda a: a.seq not in earlier and "propose_plan" in a.text)
    return answer.text


async def plan_of(site, ask, where):
    async def fitting():
        plan = await site.view.get(Plan, ask.id)
        return plan if plan and where(plan) else None

    return await eventually(fitting, "the plan")


async def merge(site, id):
    await site.decide(await site.ask("needs_approval", lambda ask: ask.session == id), "approve")
    await site.session(id, state="done", status="merged")


async def test_one_click_leads_to_three_merges_through_a_crash(site):
    await site.up(**ON)
    await propose(site, TASKS)
    ask = await site.ask("plan")
    assert not workers_in(site.view.live(Session))
    click = Decide(id="click", speaker=Speaker(surface="cli", user="ana"), ask=ask.id, option="start")
    await site.bus.submit(LOCAL, click)
    await site.crash("daemon")
    with pytest.raises(Refused, match="Started by ana"):
        await site.decide(ask, "start")

    plan = await plan_of(site, ask, lambda plan: not plan.starting)
    a, b, both = (step.session for step in plan.steps)
    await merge(site, a)
    await site.session(both, where=lambda s: list(s.holds.values()) == [f"Waits for {b} to merge."], launch=0)
    await merge(site, b)
    workspace = (await site.session(both, last_turn="finished", started_by="ana")).workspace
    assert site.git("status", "--porcelain", cwd=workspace) == "?? seen.txt"
    await merge(site, both)

    card = plan_card(await plan_of(site, ask, lambda plan: plan.ended))
    assert (card.tone, card.footer) == ("good", f"3 of 3 merged · started by ana · plan {ask.id}")
    assert site.git("ls-tree", "--name-only", "main").split() == ["README.md", "a.txt", "b.txt", "c.txt"]
    assert sorted(entry["target"] for entry in site.audit() if entry["action"] == "spawn") == sorted(
        [a, b, both]
    )


@pytest.mark.long
async def test_a_proposal_is_refused_repeated_replaced_or_fails_whole(site):
    site.config["vignes"]["web"] = {"path": str(site.repo)}
    await site.up(**ON)
    assert "a waits for a" in await propose(site, [TASKS[1] | {"after": ["a"]}])
    assert "nobody" in await propose(site, [TASKS[1] | {"agent": "nobody"}])
    assert not site.asks("plan")
    assert await propose(site, TASKS) == await propose(site, TASKS)
    first = await site.ask("plan")
    await propose(site, [TASKS[1], TASKS[2] | {"vigne": "web"}])
    assert "newer plan" in (await site.closed(first)).outcome

    ask = await site.ask("plan")
    del site.config["vignes"]["web"]
    site.configure()
    await eventually(lambda: "web" not in site.view.directory.vignes)
    await site.decide(ask, "start")
    assert "There is no project 'web'" in (await plan_of(site, ask, lambda plan: plan.ended)).failure
    assert not workers_in(site.view.live(Session))


@pytest.mark.long
async def test_a_click_that_was_saved_just_before_a_crash_starts_the_plan(site):
    await site.up(**ON)
    await propose(site, TASKS[1:2])
    ask = await site.ask("plan")
    await site.stop()
    with open_store(site.vignoble).change() as change:
        change.save(ask := asks.decide(ask, an_actor(), "start", "", change.now))
        plans.DUTY.effects["plan"](change, ask, ask.decision)
    await site.up()
    id = (await plan_of(site, ask, lambda plan: not plan.starting)).steps[0].session
    assert "already started" in await propose(site, TASKS[1:2])
    assert list(workers_in(site.view.live(Session))) == [id]

    await site.command(Kill, session=id)
    await plan_of(site, ask, lambda plan: plan.ended)
    await site.command(Restore, session=id)
    await eventually(lambda: site.view.current(Plan, ask.id))


@pytest.mark.long
async def test_a_hold_outlives_its_worker_and_keeps_the_messages(site):
    async def meanwhile(act, *words):
        """The key is no duty's, so that only the test releases the hold."""
        await site.stop()
        with open_store(site.vignoble).change() as change:
            act(change, id, "test", *words)
        await site.up()

    await site.up(max_workers=1)
    id = await site.spawn("first")
    await site.session(id, status="idle")
    await meanwhile(sessions.hold, "Held.")
    session = await site.session(id, status="waiting")
    os.kill(session.worker_pid, signal.SIGKILL)
    await site.session(id, launch=2)
    await site.send(id, "kept")
    await site.session(await site.spawn("takes the slot"), last_turn="finished")
    await site.session(id, runtime="queued", status="waiting", launch=2)
    assert not any("kept" in prompt for prompt in site.prompts)
    await meanwhile(sessions.release)
    await site.prompted("kept")
