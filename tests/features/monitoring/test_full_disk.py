import json
import os
import signal

import pytest

from pinard_core.bus.client import Pending
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.events import Notice, TurnEnded
from tests.features.monitoring.scraping import answers
from tests.features.monitoring.small_disk import SmallDisk
from tests.features.webhooks.sending import free_port
from tests.support.nats_server import old_program
from tests.support.site import eventually, until_exists

pytestmark = pytest.mark.long


async def on_a_small_disk(site, monkeypatch, *, but=()):
    """All of .state is on it, but for the folders that are named."""
    disk = await SmallDisk.mount(site, site.root / ".state")
    for name in but:
        (site.folder / name).mkdir()
        (disk.folder / name).symlink_to(site.folder / name)
    monkeypatch.setattr(Vignoble, "state", disk.folder)
    return disk


async def problems(site):
    return [problem["text"] for problem in (await site.pinard("status", "--json")).json["problems"]]


async def test_the_daemon_waits_for_room_and_says_so(site, monkeypatch):
    disk, port = await on_a_small_disk(site, monkeypatch, but=["bus"]), free_port()
    await site.up(monitoring={"port": port})
    daemon = site.pid("daemon")
    await eventually(lambda: not any(disk.folder.glob("pending/*")))

    disk.fill()
    with pytest.raises(Pending, match="disk is full"):
        await site.spawn("task one")
    await eventually(lambda: "is full" in (site.root / "logs/daemon.log").read_text())
    assert "is full" in json.loads(await answers(port, "/health", 503, "daemon"))["failures"]["disk"]
    assert "disk is full" in (await site.pinard("spawn", "api", "task two", status=1)).err
    status = (await site.pinard("status", "--json")).json
    assert (status["sessions"], [problem["component"] for problem in status["problems"]]) == ([], ["disk"])

    disk.free()
    await site.prompted("task one")
    await site.prompted("task two")
    await answers(port, "/health", 200, '"ok"')
    assert len((await site.pinard("status", "--json")).json["sessions"]) == len(site.prompts) == 2
    assert site.pid("daemon") == daemon


async def test_a_worker_takes_no_message_that_it_cannot_save(site):
    disk = await SmallDisk.mount(site, site.root / ".state/workers")
    # A spare's log is renamed into its session's folder, so both are on one disk.
    (disk.folder / ".spares").mkdir()
    (site.root / ".state/spares").symlink_to("workers/.spares")
    await site.up()
    id = await site.spawn("first")
    worker = (await site.session(id, state="idle", last_turn="finished")).worker_pid

    disk.fill()
    await site.send(id, "second")
    await site.event(id, Notice, lambda notice: "is full" in notice.card.parts[0].text)
    assert len(site.prompts) == 1
    assert await site.bus.queued((await site.session(id)).address) == 1
    disk.free()
    await site.prompted("second")
    assert (await site.session(id)).worker_pid == worker

    # One that dies meanwhile has lost nothing either.
    await eventually(lambda: _count(site, id, TurnEnded, 2))
    disk.fill()
    await site.send(id, "third")
    await eventually(lambda: _count(site, id, Notice, 2))
    os.kill(worker, signal.SIGKILL)
    # Only a message that follows the failed start is taken as word to try again.
    assert "No space left" in (await site.session(id, state="stuck")).detail
    disk.free()
    await site.send(id, "fourth")
    await site.prompted("fourth")
    assert [prompt.split()[-1] for prompt in site.prompts[1:]] == ["second", "third", "fourth"]


def hanging_server(folder):
    """Version 2.9, which is sure to hang on a full tmpfs. It is refused there, so it poses as another."""
    (file := folder / "nats-server").write_text(
        '#!/bin/sh\n[ "$1" = --version ] && exec echo 2.10.0\n'
        f'sed -i /sync_interval/d "$2" && exec {old_program()} "$@"\n'
    )
    file.chmod(0o755)
    return str(file)


async def test_everything_resumes_after_the_bus_ran_out_too(site, monkeypatch):
    disk = await on_a_small_disk(site, monkeypatch)
    await site.up(env={"PINARD_NATS_SERVER": hanging_server(site.folder)}, vigne={"permissions": "auto"})
    id = await site.spawn(f"!run {until_exists(site.folder / 'go')}")
    await site.prompted("!run")
    daemon, bus = site.pid("daemon"), site.pid("bus")

    disk.fill()
    (site.folder / "go").touch()
    refused = await site.pinard("spawn", "api", "far more than a page " * 1000, status=1)
    assert "is full" in refused.err
    assert any("is full" in text for text in await problems(site))

    disk.free()
    await eventually(lambda: site.pid("bus") not in (None, bus), "the bus is replaced")
    await site.session(id, state="idle", last_turn="finished")
    await site.send(id, "afterwards")
    await eventually(lambda: _count(site, id, TurnEnded, 2))
    assert len(site.prompts) == 2
    assert (site.pid("daemon"), await problems(site)) == (daemon, [])


async def _count(site, id, kind, wanted):
    return len(await site.events(id, kind)) >= wanted
