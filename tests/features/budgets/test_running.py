"""Budgets, the brake and outages, in Slack and across a restart."""

import pytest

from pinard_core.features.freeze.model import FreezeWork, Thaw
from pinard_core.features.schedules.model import ScheduleState
from pinard_core.model.events import TurnEnded, TurnStarted
from pinard_core.model.sessions import REGISSEUR
from tests.agent_side.conductor_tools.orders import MAITRE, QUIET, order
from tests.journeys.slack.talk import LEAD, told
from tests.support.site import PATIENCE

pytestmark = pytest.mark.long


def said(slack, text):
    return [message for message in slack.posts() if text in message and "Working…" not in message]


async def test_a_budget_warns_then_holds_its_sessions_behind_one_ask(start, site):
    slack = await start(budgets={"vigne": "$5"})
    spender, silent = await site.spawn("!spend 1000 4"), await site.spawn("hello")
    await slack.until(lambda: said(slack, "Today's budget for api is running low: $4.00 of $5.00"))
    await slack.until(lambda: said(slack, "puppet reports no cost"))
    await site.send(spender, "!spend 500 2")
    ask = await site.ask("shared_budget")
    await site.session(silent, status="waiting")
    await site.send(silent, "kept for later")
    await site.crash("daemon")
    await site.session(await site.spawn("held from the start"), status="waiting", launch=0)

    await slack.command("U0VIEWER", "cost session")
    answer = await told(slack, "U0VIEWER", "at least $6.00")
    assert f"{spender}: $6.00, 1,500 tokens" in answer
    assert f"{silent}: cost unknown, tokens unknown" in answer
    assert [each.id for each in site.asks()] == [ask.id]
    assert len(await site.events(silent, TurnStarted)) == 1

    card = await slack.until(lambda: slack.find("Allow more lets it reach $11.00"))
    await slack.click(LEAD, card, "Allow more")
    await site.prompted("kept for later")
    assert len(said(slack, "running low")) == 1

    site.configure(budgets={"session": "1k tokens"})
    await site.decide(await site.ask("budget", lambda ask: ask.session == spender), "kill")
    await site.session(spender, state="terminated")
    [person] = (await site.pinard("cost", "person", "--json")).json["by"]["person"]
    assert (person["usd"], person["tokens"], person["usd_partial"]) == (6, 1500, True)


async def test_a_freeze_holds_everything_across_a_restart_and_loses_nothing(start, site):
    slack = await start()
    green, busy = await site.spawn("!commit a.txt hello"), await site.spawn(f"!wait {site.folder}/never")
    approval = await site.ask("needs_approval")
    await site.prompted("!wait")
    await site.session(busy, busy=True)

    await slack.command(LEAD, "freeze api")
    await told(slack, LEAD, "Froze api. Interrupting 1 turn.")
    assert (await site.event(busy, TurnEnded)).outcome == "interrupted"
    await site.decide(approval, "approve")
    late = await site.spawn("spawned in the frost")
    await site.send(busy, "sent in the frost")
    (site.root / "schedules.yaml").write_text(
        "schedules:\n- {name: tick, project: api, cron: '0 9 29 2 *', command: touch ticked}\n"
    )
    await site.view.until(lambda: site.view.current(ScheduleState, "tick"), PATIENCE)
    await site.pinard("schedule", "run", "tick")
    await site.crash("daemon")

    assert "frozen already" in (await site.pinard("freeze", "api")).out
    status = (await site.pinard("status", "--json")).json
    assert [(freeze["vigne"], freeze["by"]) for freeze in status["freezes"]] == [("api", "lead")]
    assert {session["status"] for session in status["sessions"]} == {"waiting"}
    await slack.command("U0VIEWER", "status")
    shown = await told(slack, "U0VIEWER", "lead froze api")
    assert "Frozen" in shown
    assert "Problem" not in shown
    assert len(site.prompts) == 2
    assert not (site.repo / "a.txt").exists()
    assert not site.view.current(ScheduleState, "tick").last_run

    await slack.command(LEAD, "thaw")
    await site.prompted("sent in the frost")
    await site.session(late, last_turn="finished")
    await site.session(green, state="done")
    await site.view.until(lambda: site.view.current(ScheduleState, "tick").last_run, PATIENCE)
    _, resumed, sent = (turn.excerpt for turn in await site.events(busy, TurnStarted))
    assert "Carry on" in resumed
    assert "> !wait" in resumed
    assert sent == "sent in the frost"


async def test_a_rate_limit_is_one_notice_and_the_sessions_resume_by_themselves(start, site):
    slack = await start(budgets={"retry_seconds": 4})
    gate = site.folder / "gate"
    ids = [await site.spawn(f"!wait {gate}\n!error API Error: 429 rate_limit_error") for _ in range(2)]
    for id in ids:
        await site.session(id, busy=True)
    gate.touch()
    for id in ids:
        await site.session(id, last_turn="failed", status="waiting")
    await site.crash("daemon")
    for id in ids:
        await site.session(id, last_turn="finished", status="idle")
        assert [turn.outcome for turn in await site.events(id, TurnEnded)] == ["failed", "finished"]
    await slack.until(lambda: len(said(slack, "echo: ")) == len(ids))
    assert len(said(slack, "is limiting requests")) == 1
    assert not said(slack, "turn failed")


async def test_a_whole_freeze_holds_conductors_old_and_new(site):
    await site.up(runtime="process", conductors=QUIET)
    await order(site, REGISSEUR, f"!wait {site.folder}/never")
    await site.prompted("!wait")
    await site.command(FreezeWork)
    assert (await site.event(REGISSEUR, TurnEnded)).outcome == "interrupted"
    late = await site.spawn("spawned in the frost")
    await order(site, MAITRE, "asked in the frost")
    await site.crash("daemon")
    assert "frozen already" in (await site.command(FreezeWork)).text
    for id in (REGISSEUR, MAITRE, late):
        await site.session(id, status="waiting")
    assert len(site.prompts) == 1
    await site.command(Thaw)
    for text in ("Carry on", "spawned in the frost", "asked in the frost"):
        await site.prompted(text)


async def test_a_new_day_releases_its_budgets_sessions(site):
    # These zones are 25 hours apart, so they never share a date.
    await site.up(runtime="process", budgets={"day": "$5", "timezone": "Pacific/Pago_Pago"})
    id = await site.spawn("!spend 10 6")
    ask = await site.ask("shared_budget")
    await site.send(id, "kept for tomorrow")
    site.configure(budgets={"day": "$5", "timezone": "Pacific/Kiritimati"})
    assert "No longer needed" in (await site.closed(ask)).outcome
    await site.prompted("kept for tomorrow")
