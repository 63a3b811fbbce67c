"""Which servers and accounts Pinard accepts."""

import contextlib
import sys
import tempfile

import pytest

from pinard_core.bus import subjects
from pinard_core.bus.auth.access import Access
from pinard_core.bus.client import Bus
from pinard_core.bus.connection import Full
from pinard_core.bus.server.settings import OwnServer
from pinard_core.bus.server.versions import Version, check_outside
from pinard_core.config.servers import Listen
from pinard_core.model.errors import ConfigError
from tests.support.configured_nats import ConfiguredNats, a_vignoble, free_port
from tests.support.nats_server import old_program
from tests.support.records import a_session


def claiming(folder, version):
    """A program that only tells its version."""
    folder.mkdir(exist_ok=True)
    (file := folder / "nats-server").write_text(f"#!/bin/sh\necho 'nats-server: v{version}'\n")
    file.chmod(0o755)
    return str(file)


@pytest.mark.parametrize(
    ("version", "safe"),
    {
        "2.10.27": 0,
        "2.11.13": 0,
        "2.11.14": 1,
        "2.12.0-RC.1": 0,
        "2.12.4": 0,
        "2.12.5": 1,
        "2.14.0": 1,
    }.items(),
)
def test_listen_stays_closed_on_a_server_that_a_stranger_can_crash(tmp_path, version, safe):
    server = OwnServer(a_vignoble(tmp_path, PINARD_NATS_SERVER=claiming(tmp_path, version)))
    server.prepare(Listen(address=f"localhost:{free_port()}"))
    assert ("websocket" in server.config_file.read_text()) == safe
    assert ("GHSA-pq2q-rcw4-3hr6" in server.warning and "install-nats" in server.warning) != safe
    assert '"sync_interval": "always"' in server.config_file.read_text()


def test_the_newest_server_is_run_whatever_the_paths_order(tmp_path):
    programs = [claiming(tmp_path / version, version) for version in ("2.9.10", "9.10.0", "9.9.0")]
    path = ":".join(program.removesuffix("/nats-server") for program in programs)
    assert OwnServer(a_vignoble(tmp_path, PINARD_NATS_SERVER="", PATH=path)).command()[0] == programs[1]


def test_a_server_that_cannot_sync_is_refused_on_a_disk_that_cannot_do_it_either(tmp_path):
    vignoble = a_vignoble(tmp_path, PINARD_NATS_SERVER=claiming(tmp_path, "2.9.10"))
    with tempfile.TemporaryDirectory(dir="/dev/shm" if sys.platform == "linux" else None) as folder:
        vignoble.state.symlink_to(folder)
        with pytest.raises(ConfigError, match=r"2\.9\.10.*power cut.*install-nats"):
            OwnServer(vignoble).prepare()


def test_someone_elses_server_is_refused_for_listen_only_where_that_is_set():
    check_outside(Version(2, 10, 27), listens=False)
    with pytest.raises(ConfigError, match=r"GHSA.*Upgrade that server"):
        check_outside(Version(2, 10, 27), listens=True)


@pytest.mark.long
async def test_someone_elses_server_that_cannot_sync_is_refused(site, tmp_path):
    port = free_port()
    site.env["PINARD_NATS_URL"] = f"nats://127.0.0.1:{port}"
    site.configure()
    async with ConfiguredNats([old_program(), "-js", "-a", "127.0.0.1", "-p", str(port), "-sd", tmp_path]):
        ran = await site.pinard("daemon", "start", status=None)
    assert ran.status
    assert "Upgrade it to 2.10 or later" in ran.out + ran.err


@contextlib.asynccontextmanager
async def hosted(tmp_path, limits):
    port = free_port()
    account = f"{{users: [{{user: u, password: p}}], jetstream: {{max_bytes_required: true, {limits}}}}}"
    text = f"listen: 127.0.0.1:{port}\njetstream {{}}\naccounts {{hosted: {account}}}"
    async with ConfiguredNats.from_text(tmp_path, text):
        yield Access(url=f"nats://u:p@127.0.0.1:{port}")


@pytest.mark.parametrize("limits", ["max_file: 8MB", "max_file: 1GB, disk_max_stream_bytes: 200KB"])
async def test_an_account_that_requires_sizes_gets_its_streams_and_a_full_one_drops_nothing(tmp_path, limits):
    async with hosted(tmp_path, limits) as access, Bus.connect(access, "test", "tests") as bus:
        await bus.set_up()
        async with Bus.connect(access, "second", "tests") as neighbour:
            await neighbour.set_up()
        await bus.notes.put("key", session := a_session())
        assert await bus.notes.get("key", type(session)) == session

        subject, taken = bus.subjects.inbox(session.address).subject, []
        with pytest.raises(Full, match="The bus is full"):
            for number in range(100):
                await bus.connection.store(subject, data := b"%d" % number + bytes(20_000))
                taken.append(data)
        assert taken
        assert [m.data async for m in bus.connection.read(subjects.INBOXES, subject, follow=False)] == taken


async def test_an_account_with_too_few_streams_is_told_which_limit_to_raise(tmp_path):
    async with hosted(tmp_path, "max_streams: 5") as access, Bus.connect(access, "test", "tests") as bus:
        with pytest.raises(ConfigError, match="maximum number of streams"):
            await bus.set_up()
