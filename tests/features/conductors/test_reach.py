"""What conductors reach and hear beyond sessions, and settings that change while they run."""

import pytest
import yaml

from pinard_core.features.schedules.model import ChangeSchedule
from pinard_core.model.sessions import Session
from tests.agent_side.conductor_tools.orders import MAITRE, QUIET, told, tool
from tests.standins import puppet
from tests.support.gitlab import use_gitlab

pytestmark = pytest.mark.long


def failing_schedules(site, **parcelles):
    usual = {"project": "api", "cron": "0 9 1 1 *", "command": "false"}
    entries = [usual | {"name": name, "parcelle": parcelle} for name, parcelle in parcelles.items()]
    (site.root / "schedules.yaml").write_text(yaml.safe_dump({"schedules": entries}))


async def failure_of(site, name):
    await site.command(ChangeSchedule, action="run", name=name)
    return await site.ask("schedule_failed", lambda ask: ask.about["schedule"] == name)


async def test_a_maitre_reaches_the_issues_schedules_and_asks_of_its_parcelle_alone(site, gitlab):
    api = use_gitlab(site, gitlab)
    api.open_issue("lead", "Theirs", labels=["parcelle:web"], assignee=None)
    failing_schedules(site, ours="api", theirs="web")
    await site.up(runtime="process", conductors=QUIET)
    await site.spawn("hello")
    ours, theirs = await failure_of(site, "ours"), await failure_of(site, "theirs")
    outside = [
        tool("read_issue", vigne="api", number=1),
        tool("spawn", vigne="api", issue=1),
        tool("schedule", action="pause", name="theirs"),
        tool("acknowledge", ask=theirs.id),
    ]
    said = await told(site, MAITRE, *outside, by="admin")
    assert said.count("is outside your parcelle, api") == len(outside)

    said = await told(site, MAITRE, tool("list"), tool("schedule", action="list"))
    assert (ours.id in said, theirs.id in said, "theirs" in said) == (True, False, False)
    await told(site, MAITRE, tool("acknowledge", ask=ours.id))
    await site.closed(ours)


async def test_the_regisseur_alone_hears_of_issues_and_schedules_and_changes_its_agent(site, gitlab):
    api = use_gitlab(site, gitlab)
    failing_schedules(site, nightly="api")
    conductors = {"batch_seconds": 0, "maitres": False}
    await site.up(runtime="process", conductors=conductors)
    api.open_issue("lead", "Words of the issue")
    await site.prompted("Words of the issue")
    await failure_of(site, "nightly")
    bulletin = await site.prompted("Schedule nightly: failed.")
    assert "Issue #1 of api was assigned" in bulletin
    assert "Words of the issue" not in bulletin
    assert MAITRE not in site.view.live(Session)

    await site.session("regisseur", last_turn="finished", state="idle")
    log = site.folder / "other" / "puppet.jsonl"
    log.parent.mkdir()
    agents = site.config["agents"] | {"other": {"command": puppet.command(log=log)}}
    site.configure(agents=agents, conductors=conductors | {"agent": "other", "maitres": True})
    await site.session("regisseur", agent="other", launch=2, state="idle")
    await site.session(MAITRE, agent="other")
    assert "Projects: api" in await told(site, "regisseur", tool("list"))
    assert "Schedule nightly: failed." in puppet.prompts(log)[0]
