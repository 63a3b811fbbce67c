import asyncio
import signal
import subprocess
import sys
from contextlib import aclosing

import pytest

from pinard_core.bus.credentials import connect
from pinard_core.model.errors import Unavailable
from pinard_core.model.events import Answer
from pinard_core.model.health import Health
from pinard_core.system.service import retry_forever
from tests.support.configured_nats import ConfiguredNats, a_vignoble, free_port
from tests.support.records import a_session

ADDRESS = a_session().address

# How nats-py calls aiohttp.
pytestmark = pytest.mark.filterwarnings("ignore:parameter 'timeout' of type:DeprecationWarning")


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    (folder / "ca.ext").write_text(
        "basicConstraints=critical,CA:TRUE\nkeyUsage=critical,keyCertSign\nsubjectKeyIdentifier=hash"
    )
    (folder / "server.ext").write_text("subjectAltName=IP:127.0.0.1\nauthorityKeyIdentifier=keyid")
    for name, signer in [("ca", "-signkey ca.key"), ("server", "-CA ca.pem -CAkey ca.key -set_serial 2")]:
        for command in (
            f"req -new -newkey rsa:2048 -nodes -subj /CN={name} -keyout {name}.key -out {name}.csr",
            f"x509 -req -sha256 -in {name}.csr {signer} -extfile {name}.ext -out {name}.pem",
        ):
            subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)
    return folder


def a_server(tmp_path, certificates, scheme, password="p%40ss"):
    port = free_port()
    tls = f'tls {{cert_file: "{certificates}/server.pem", key_file: "{certificates}/server.key"}}'
    listening = {
        "nats": f"listen: 127.0.0.1:{port}",
        "tls": f"listen: 127.0.0.1:{port}\n{tls}",
        "ws": f'listen: "127.0.0.1:-1"\nwebsocket {{listen: "127.0.0.1:{port}", no_tls: true}}',
        "wss": f'listen: "127.0.0.1:-1"\nwebsocket {{listen: "127.0.0.1:{port}", {tls}}}',
    }[scheme]
    text = f'{listening}\njetstream {{}}\nauthorization {{user: team, password: "p@ss"}}\n'
    return ConfiguredNats.from_text(tmp_path, text), f"{scheme}://team:{password}@127.0.0.1:{port}"


async def take(bus, consumer, wanted):
    """A killed server forgets its latest acknowledgements, so an earlier message may come again first."""
    while True:
        message = await bus.connection.next(consumer)
        await bus.connection.acknowledge(message)
        if message.data == wanted:
            return


@pytest.mark.parametrize("scheme", ["nats", "tls", "ws", "wss"])
async def test_the_bus_works_through_restarts(tmp_path, certificates, scheme):
    server, url = a_server(tmp_path, certificates, scheme)
    trust = {"PINARD_NATS_CA": str(certificates / "ca.pem")} if scheme in ("tls", "wss") else {}
    async with server, connect(a_vignoble(tmp_path, PINARD_NATS_URL=url, **trust), "daemon") as bus:
        await bus.set_up()
        await bus.open_mailboxes(ADDRESS)
        inbox, keys = bus.subjects.inbox(ADDRESS), []
        async with (
            aclosing(bus.events(ADDRESS)) as events,
            aclosing(bus.notes.entries(">", follow=True)) as notes,
        ):
            for how in (signal.SIGTERM, signal.SIGKILL):
                readers = asyncio.gather(anext(events), anext(notes), take(bus, inbox, how.name.encode()))
                assert await bus.queued(ADDRESS) == 0
                await server.stop(how)
                await server.start()
                await retry_forever(lambda how=how: bus.emit(ADDRESS, Answer(id=how.name, text=how.name)))
                await bus.report(Health(component=how.name))
                await bus.connection.store(inbox.subject, how.name.encode())
                happening, note, _ = await asyncio.wait_for(readers, 20)
                assert happening.event.text == how.name
                keys.append(note.key)
                assert sorted(await bus.notes.keys("health.*")) == sorted(keys)
        assert keys == ["health.SIGTERM", "health.SIGKILL"]
        data = bytes(range(256)) * 5000
        assert await bus.get_file(await bus.put_file("a.bin", "", data)) == data


@pytest.mark.parametrize(
    ("scheme", "cause"),
    [("nats", "Authorization"), ("ws", "Authorization"), ("tls", "certificate"), ("wss", "certificate")],
)
async def test_a_wrong_password_or_an_unknown_ca_is_named(tmp_path, certificates, scheme, cause):
    server, url = a_server(tmp_path, certificates, scheme, password="hunter2")
    async with server:
        with pytest.raises(Unavailable, match=cause) as caught:
            async with connect(a_vignoble(tmp_path, PINARD_NATS_URL=url), "local"):
                pass
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(("scheme", "imported"), [("nats", "False"), ("ws", "True")])
async def test_only_a_websocket_imports_aiohttp(tmp_path, certificates, scheme, imported):
    program = """
import asyncio, sys
from pinard_core.bus.auth.access import Access
from pinard_core.bus.client import Bus

async def main():
    async with Bus.connect(Access(url=sys.argv[1]), "test", "test") as bus:
        await bus.set_up()

asyncio.run(main())
print("aiohttp" in sys.modules)
import aiohttp
"""
    server, url = a_server(tmp_path, certificates, scheme)
    async with server:
        ran = subprocess.run([sys.executable, "-c", program, url], capture_output=True, text=True)
    assert (ran.returncode, ran.stdout.strip(), ran.stderr) == (0, imported, "")


async def test_a_list_of_servers_needs_only_one_and_gives_up_with_none(tmp_path, certificates):
    server, url = a_server(tmp_path, certificates, "nats")
    vignoble = a_vignoble(tmp_path, PINARD_NATS_URL=f"{url.rpartition(':')[0]}:{free_port()}, {url}")
    async with server, connect(vignoble, "local") as bus:
        assert bus.connection.connected
    with pytest.raises(Unavailable, match="Cannot reach"):
        async with connect(vignoble, "local"):
            pass
