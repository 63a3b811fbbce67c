"""Freezing and thawing, in Slack and across a restart."""

import pytest

from pinard_core.features.freeze.model import FreezeWork, Thaw
from pinard_core.features.schedules.model import ScheduleState
from pinard_core.model.events import TurnEnded, TurnStarted
from pinard_core.model.sessions import REGISSEUR
from tests.agent_side.conductor_tools.orders import MAITRE, QUIET, order
from tests.journeys.slack.talk import LEAD, told
from tests.support.site import PATIENCE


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


@pytest.mark.long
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
