"""Power cuts on a real ext4 disk: what its image holds at the cut is all that comes back."""

import signal
import subprocess
from pathlib import Path

import pytest

from pinard_core.bus.credentials import connect
from pinard_core.bus.server.settings import OwnServer, Settings, configuration
from tests.support.configured_nats import ConfiguredNats, a_vignoble
from tests.support.nats_server import old_program, program
from tests.support.power import Disk, can_mount
from tests.support.records import a_session
from tests.support.site import until_exists

pytestmark = pytest.mark.long
SERVERS = pytest.mark.parametrize("server", [old_program, program], ids=["2.9", "current"])
ADDRESS = a_session().address


@pytest.fixture
def disk(tmp_path):
    if not can_mount():
        pytest.skip("mounting an image needs root, on Linux")
    yield (disk := Disk(tmp_path / "image"))
    disk.unmount()


@SERVERS
async def test_a_message_that_send_called_queued_outlasts_a_power_cut(disk, site, server):
    disk.mount(site.root / ".state")
    await site.up(env={"PINARD_NATS_SERVER": server()}, vigne={"permissions": "auto"})
    id = await site.spawn(f"!run {until_exists(site.folder / 'go')}")
    await site.prompted("!run")
    assert "Queued" in (await site.pinard("send", id, "before the cut")).out
    await site.close()
    disk.cut()

    Path(site.env["TMUX_TMPDIR"]).mkdir()
    (site.folder / "go").touch()
    await site.up()
    await site.prompted("before the cut")
    await site.session(id, state="idle")
    assert sum("before the cut" in prompt for prompt in site.prompts) == 1
    # The turn that the cut interrupted goes on, and is not begun again.
    assert sum("!run" in prompt for prompt in site.prompts) == 1


async def inbox(vignoble):
    async with connect(vignoble, "daemon") as bus:
        await bus.set_up()
        await bus.open_mailboxes(ADDRESS)
        consumer, found = bus.subjects.inbox(ADDRESS), []
        for _ in range(await bus.queued(ADDRESS)):
            found.append((message := await bus.connection.next(consumer)).data)
            await bus.connection.acknowledge(message)
        return found


async def store(vignoble, *texts):
    async with connect(vignoble, "daemon") as bus:
        subject = bus.subjects.inbox(ADDRESS).subject
        return [await bus.connection.store(subject, text, text.decode()) for text in texts]


async def test_the_cut_does_lose_what_a_server_has_not_synced(disk, tmp_path):
    disk.mount((vignoble := a_vignoble(tmp_path)).state)
    (own := OwnServer(vignoble)).prepare()
    own.config_file.write_text(configuration(own.settings(), sync=False))
    async with ConfiguredNats(own.command()):
        await inbox(vignoble)
        subprocess.run(["sync", "-f", disk.folder], check=True)
        assert await store(vignoble, b"lost") == [True]
    disk.cut()
    async with ConfiguredNats(own.command()):
        assert await inbox(vignoble) == []


async def test_a_store_of_the_first_releases_server_opens_whole_on_the_current_one(tmp_path):
    vignoble = a_vignoble(tmp_path)
    (own := OwnServer(vignoble)).prepare()
    own.config_file.write_text(configuration(own.settings(), sync=False))
    async with ConfiguredNats([old_program(), *own.command()[1:]]) as old:
        await inbox(vignoble)
        await store(vignoble, b"read")
        assert await inbox(vignoble) == [b"read"]
        await store(vignoble, b"first", b"second")
        async with connect(vignoble, "daemon") as bus:
            await bus.notes.put("kept", own.settings())
            identity = await bus.connection.identity(bus.view.stream.name)
        await old.stop(signal.SIGTERM)
    own.prepare()
    async with ConfiguredNats(own.command()), connect(vignoble, "daemon") as bus:
        assert await store(vignoble, b"second", b"third") == [False, True]
        assert await inbox(vignoble) == [b"first", b"second", b"third"]
        assert await bus.notes.get("kept", Settings) == own.settings()
        assert await bus.connection.identity(bus.view.stream.name) == identity
