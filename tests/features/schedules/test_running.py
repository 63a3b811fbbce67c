"""Schedules on the whole system. A slot is made due by saying that the daemon last looked some time ago."""

import sys
from datetime import timedelta

import pytest
import yaml

from pinard_core.bus import subjects
from pinard_core.client.records import open_store
from pinard_core.features.schedules.model import ChangeSchedule, ScheduleState
from pinard_core.model.events import Answer
from pinard_core.model.record import utc_now
from pinard_core.model.sessions import Session
from tests.support.site import eventually, is_alive, until_exists
from tests.support.streams import stored

pytestmark = pytest.mark.long


def write(site, **schedules):
    """Each had its daily slot two hours ago, so none comes during a test."""
    slot = utc_now() - timedelta(hours=2)
    usual = {"project": "api", "cron": f"{slot.minute} {slot.hour} * * *", "timezone": "UTC"}
    entries = {name: usual | fields for name, fields in schedules.items()}
    (site.root / "schedules.yaml").write_text(yaml.safe_dump({"schedules": entries}))


def miss(site, *names):
    """As if Pinard had been down for three days."""
    site.vignoble.state.mkdir(mode=0o700, exist_ok=True)
    store = open_store(site.vignoble)
    with store.change() as change:
        for name in names:
            state = change.get(ScheduleState, name) or ScheduleState(id=name)
            change.save(state.but(settled=utc_now() - timedelta(days=3)))


def ask(site, status, name):
    return site.ask(f"schedule_{status}", lambda ask: ask.about["schedule"] == name)


async def events(site, name):
    return await stored(site, subjects.SCHEDULES, f"pinard.test.schedules.{name}.*")


async def reported(site, words, present=True):
    found = [text for health in await site.bus.health() for text in health.problems.values()]
    return any(words in text for text in found) == present


async def statuses(site, name):
    return [status for status, _ in await events(site, name)]


async def test_a_slot_is_one_run_across_restarts_and_a_missed_one_is_backfilled_or_reported(site):
    go = site.folder / "go"
    write(
        site,
        slow={"prompt": f"!wait {go}", "parcelle": "nightly"},
        late={"prompt": "!commit a.txt late", "backfill_hours": 1},
        new={},
        off={"enabled": False},
    )
    miss(site, "slow", "late", "off")
    await site.up()
    first = await ask(site, "spawned", "slow")
    assert first.session.startswith("nightly--api-")
    await site.session(first.session, state="working")
    late = await ask(site, "skipped", "late")
    assert "backfill_hours" in late.parts[0].text

    await site.crash("daemon")
    await site.decide(late, "run")
    changed = (await site.ask("needs_approval")).session
    assert await statuses(site, "slow") == ["spawned"]

    await site.stop()
    miss(site, "slow")
    await site.up()
    assert f"{first.session} is still working" in (await ask(site, "skipped", "slow")).parts[0].text
    go.touch()
    await site.session(first.session, state="done", reason="finished")
    assert (await site.closed(first)).outcome == "The run is over."
    assert list(site.view.live(Session)) == [changed]
    (_, spawned), (_, skipped) = await events(site, "slow")
    assert (spawned["project"], skipped["project"]) == ("api", "api")
    assert "still working" in skipped["reason"]
    assert await statuses(site, "late") == ["skipped", "spawned"]
    assert await statuses(site, "new") == await statuses(site, "off") == []


async def test_failures_are_asks_and_a_broken_file_keeps_the_last_good_schedules(site):
    pid = site.folder / "pid"
    agents = site.config["agents"] | {
        "absent": {"command": ["/nonexistent/agent"]},
        "signed-out": {"command": [*site.config["agents"]["puppet"]["command"], "--auth-required=1"]},
    }
    schedules = {
        "absent": {"agent": "absent"},
        "signed-out": {"agent": "signed-out"},
        "errs": {"prompt": "!error no credit"},
        "quiet": {"command": "env > seen", "once": True},
        "loud": {"command": "seq 5000; exit 3"},
        "endless": {"command": "echo begun; sleep 600", "timeout_seconds": 0.5},
        "cut": {"command": f"echo $$ >> {pid}; {until_exists(site.folder / 'never')}"},
    }
    write(site, **schedules)
    miss(site, *schedules)
    env = {"PINARD_GITLAB_TOKEN": "dummy", "PRIVATE": "1", "PASSED": "1"}
    await site.up(env=env, agents=agents, pass_env=["PASSED"])
    assert "not installed" in (await ask(site, "failed", "absent")).parts[0].text
    assert "could not start" in (await ask(site, "failed", "signed-out")).parts[0].text
    assert "turn failed" in (await ask(site, "failed", "errs")).parts[0].text
    assert "within 0.5 s" in (await ask(site, "failed", "endless")).parts[1].text
    loud = await ask(site, "failed", "loud")
    assert "status 3" in (await events(site, "loud"))[0][1]["error"]
    assert loud.parts[1].text.endswith("4999\n5000")
    await eventually(lambda: statuses(site, "quiet"))
    seen = {line.partition("=")[0] for line in (site.root / "seen").read_text().splitlines()}
    assert seen & set(env) == {"PASSED"}

    await site.command(ChangeSchedule, action="run", name="loud")
    assert "newer run" in (await site.closed(loud)).outcome
    loud = await ask(site, "failed", "loud")
    # Typed again at once, as after mending the command, it is no double click.
    await site.command(ChangeSchedule, action="run", name="loud")
    assert "newer run" in (await site.closed(loud)).outcome
    loud = await ask(site, "failed", "loud")

    await site.crash("daemon")
    assert "not run again" in (await ask(site, "failed", "cut")).parts[0].text
    assert not is_alive(int(pid.read_text()))
    assert await statuses(site, "quiet") == ["completed"]
    assert site.view.current(ScheduleState, "quiet").status == "finished"

    write(site, loud={"cron": "61 * * * *"})
    await eventually(lambda: reported(site, "schedules.loud.cron: '61 * * * *' is not a cron line"))
    await site.decide(loud, "run")
    await site.closed(loud)
    await ask(site, "failed", "loud")
    write(site, other={})
    await eventually(lambda: reported(site, "schedules.yaml", present=False))
    await eventually(lambda: list(site.view.live(ScheduleState)) == ["other"])


async def test_starting_with_a_broken_file_says_that_no_schedule_runs(site):
    write(site, nightly={"cron": "61 * * * *"})
    await site.up()
    said = (site.folder / "up.log").read_text()
    assert "schedules.nightly.cron" in said
    assert "No schedule runs until" in said


@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap")
async def test_a_schedules_agent_is_confined_and_needs_no_permission(site):
    write(site, nightly={"prompt": f"!run ls {site.root}/vignes.yaml 2>&1"})
    miss(site, "nightly")
    site.use_defaults()
    await site.up()
    await site.prompted("!run")
    [session] = await eventually(lambda: site.view.ended_records(Session))
    assert "No such file" in (await site.event(session.id, Answer)).text
