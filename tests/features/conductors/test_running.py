"""Conductors in a whole installation."""

import os
import signal
from pathlib import Path

import pytest

from pinard_core.model.commands import Kill, Restore
from pinard_core.model.events import Answer
from pinard_core.model.notifications import Notification
from tests.standins import puppet
from tests.support.site import eventually, is_alive


def bulletins(site):
    return [prompt for prompt in site.prompts if "## Sessions now" in prompt]


async def notify(site, text, priority="urgent"):
    notification = Notification(message=text, priority=priority)
    await site.bus.connection.store(site.bus.subjects.notifications(), notification.encode())


async def test_conductors_take_no_slot_ask_before_acting_and_hear_their_own_news(site):
    (site.root / "PINARD.md").write_text("Mind the budget.")
    await site.up(runtime="process", max_workers=1, permissions="auto", conductors={"batch_seconds": 0})
    await site.send("regisseur", "!write plan.txt hello")
    await site.decide(await site.ask("permission"), "deny")
    assert (await site.event("regisseur", Answer)).text == "denied"
    assert "Mind the budget." in site.log.read_text()

    id = await site.spawn("!error out of credit")
    bulletin = await site.prompted("## Sessions now")
    assert f"{id} had a turn fail.\n> " in bulletin
    await site.event("api--maitre", Answer)
    assert len(bulletins(site)) == 1

    status = (await site.pinard("status", "--json")).json
    assert [session["id"] for session in status["sessions"]] == [id]
    posts = [(c["post"], c["parcelle"]) for c in status["conductors"]]
    assert posts == [("regisseur", None), ("maitre", "api")]
    assert (await site.view.session("api")).id == id


@pytest.mark.long
async def test_the_regisseur_survives_kills_parks_and_ends_when_turned_off(site):
    await site.up(runtime="process", conductors={"batch_seconds": 0, "max_turns_per_hour": 1})
    await site.send("regisseur", "hello")
    first = await site.session("regisseur", last_turn="finished", runtime="running")
    os.kill(first.worker_pid, signal.SIGKILL)
    await site.session("regisseur", launch=2, state="idle")
    assert "session/load" in site.log.read_text()

    site.configure(park_seconds=0.1)
    await site.session("regisseur", reason="parked", runtime="stopped")
    await notify(site, "a quiet word", "info")
    await site.crash("daemon")
    await notify(site, "the disk is full")
    bulletin = await site.prompted("> the disk is full")
    assert bulletin.count("> a quiet word") == 1

    await notify(site, "once more")
    async for news in site.bus.notifications("", 0):
        if "regisseur has reached its cap" in news.notification.message:
            break
    assert len(bulletins(site)) == 1

    site.configure(park_seconds=600)
    await site.send("regisseur", "carry on")
    await site.prompted("> once more")
    last = await site.session("regisseur", runtime="running")
    del site.config["conductors"]
    site.configure()
    await site.session("regisseur", state="done")
    assert not is_alive(last.worker_pid)
    assert Path(last.workspace).is_dir()


@pytest.mark.long
async def test_a_maitre_has_its_own_model_hears_no_other_parcelle_and_ends_with_its_own(site):
    agents = site.config["agents"] | {"wise": {"command": puppet.command(log=site.log, models="big")}}
    conductors = {"agent": "wise", "model": "big", "batch_seconds": 0}
    await site.up(runtime="process", agents=agents, conductors=conductors)
    calm = await site.spawn("hello", parcelle="calm")
    await site.session(calm, last_turn="finished")
    await site.spawn("!error broken", parcelle="rough")
    await site.event("rough--maitre", Answer)
    assert [calm in bulletin for bulletin in bulletins(site)] == [False]
    maitre = await site.session("calm--maitre", state="idle")
    assert (maitre.driver, maitre.last_turn) == ("wise (big)", "")

    (site.root / "parcelles/calm").mkdir(parents=True)
    (site.root / "parcelles/calm/parcelle.yaml").write_text("status: archived\n")
    await site.session("calm--maitre", state="done")
    await eventually(lambda: not is_alive(maitre.worker_pid))


@pytest.mark.long
async def test_the_regisseur_is_there_once_ready_and_stays_away_once_killed(site):
    (site.root / "VIGNOBLE.md").write_bytes(b"caf\xe9")
    await site.up(runtime="process", conductors={})
    assert (await site.view.session("regisseur")).conducts
    stuck = await site.session("regisseur", state="stuck", runtime="stopped")
    assert "VIGNOBLE.md is not UTF-8" in stuck.detail

    (site.root / "VIGNOBLE.md").write_text("café")
    await site.command(Kill, session="regisseur")
    await site.session("regisseur", state="terminated")
    await site.session(await site.spawn("hello"), last_turn="finished")
    assert (await site.view.session("regisseur")).ended
    await site.command(Restore, session="regisseur")
    await site.session("regisseur", state="idle")
