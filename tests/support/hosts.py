"""Hosts for a `site`: real `pinard host run` processes that share no folder with it but the forge's.

    async def test_something(site, estate):                 # from tests.support.hosts import estate
        await estate.up(max_workers=1, vigne={"runs_on": "far"})     # site.up, with `listen` and GitLab
        one = await estate.host("one", slots=70, labels=["far"])     # invited, joined and ready
        id = await site.spawn("!commit a.txt hello")
        await estate.merge(id)                              # a green pipeline, then a click
        one.cut(); one.mend(); await one.crash(); await one.start()

`estate.api` is the GitLab stand-in's project. Outside pytest: `Estate(site, gitlab)`, and `await close()`.
With `Estate(..., namespaces=True)`, which needs root, each host has a network namespace, joined by veth.
Otherwise its link is a TCP relay. Either way a cut is silent, and the host still reaches the forge's git.
The puppet logs to the site's own file, so `site.prompted` works.
"""

import asyncio
import contextlib
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

import psutil
import pytest

from pinard_core.bus import joining
from pinard_core.bus.auth import jwt
from pinard_core.bus.auth.access import Code
from pinard_core.bus.credentials import Keyring
from pinard_core.config.servers import Listen
from pinard_core.config.vignoble import Vignoble
from pinard_core.features.remote.model import InviteHost
from pinard_core.host import membership
from pinard_core.model.record import utc_now
from pinard_core.model.remote.hosts import Capacity, Machine
from tests.support.configured_nats import free_port
from tests.support.gitlab import use_gitlab
from tests.support.site import Ran, eventually


def _ip(words, inside=()):
    subprocess.run([*inside, shutil.which("ip") or "/usr/sbin/ip", *words.split()], check=True)


class Relay:
    """A link that holds all bytes while it is cut."""

    prefix = ()

    def __init__(self, port):
        self._port, self._open, self._writers = port, asyncio.Event(), set()
        self._open.set()
        # How many times something has had to wait for a cut to end.
        self.held = 0

    async def open(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.port = self._server.sockets[0].getsockname()[1]
        self.url = f"wss://127.0.0.1:{self.port}"

    async def _passable(self):
        self.held += not self._open.is_set()
        await self._open.wait()

    async def _serve(self, reader, writer):
        with contextlib.suppress(OSError, asyncio.CancelledError), contextlib.closing(writer):
            self._writers.add(writer)
            await self._passable()
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._port)
            await asyncio.gather(self._copy(reader, far_writer), self._copy(far_reader, writer))
        self._writers.discard(writer)

    async def _copy(self, reader, writer):
        with contextlib.suppress(OSError), contextlib.closing(writer):
            while data := await reader.read(65536):
                await self._passable()
                writer.write(data)
                await writer.drain()

    def cut(self):
        self._open.clear()

    def mend(self):
        self._open.set()

    def drop(self):
        """End every connection, and lose what was on its way."""
        for writer in self._writers:
            writer.transport.abort()

    def close(self):
        self._server.close()
        self.drop()
        self.mend()


class Veth:
    """A namespace that reaches one address: the server's. It lasts while any of its processes does."""

    def __init__(self, address, number):
        self.url, self._name = f"wss://{address}", f"pin{secrets.token_hex(4)}"
        self._server = address.partition(":")[0]
        self._own = f"{self._server.rpartition('.')[0]}.{number + 2}"

    async def open(self):
        self._holder = subprocess.Popen(["unshare", "--net", "cat"], stdin=subprocess.PIPE)
        pid, name = self._holder.pid, self._name
        await eventually(lambda: not Path(f"/proc/{pid}/ns/net").samefile("/proc/self/ns/net"))
        self.prefix = ("nsenter", f"--net=/proc/{pid}/ns/net")
        _ip(f"link add {name} type veth peer name uplink netns {pid}")
        _ip(f"address add {self._server} peer {self._own} dev {name}")
        for words in (f"address add {self._own} peer {self._server} dev uplink", "link set lo up"):
            _ip(words, self.prefix)
        _ip("link set uplink up", self.prefix)
        self.mend()

    def cut(self):
        _ip(f"link set {self._name} down")

    def mend(self):
        _ip(f"link set {self._name} up")

    def close(self):
        _ip(f"link delete {self._name}")
        self._holder.communicate()


class FarHost:
    def __init__(self, estate, name, link):
        self.name, self.link, self.process, self._site = name, link, None, estate.site
        self.cut, self.mend = link.cut, link.mend
        self.home = estate.site.folder / f"home-{name}"
        self.root = self.home / ".local/share/pinard/hosts/host-test"
        self.clone, self.log = self.root / "repositories/api", self.home / "host.log"
        self.workspaces = self.root.with_name("pinard-workspaces") / self.root.name
        self.home.mkdir()
        self._sockets = tempfile.mkdtemp(prefix="pinard-", dir="/tmp")
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.home), "LANG": "C.UTF-8"}
        self.env["TMUX_TMPDIR"] = self._sockets
        # Its own access to the forge.
        rewrite = f'[url "{estate.api.repository.path}"]\n\tinsteadOf = {estate.api.http_url}\n'
        (self.home / ".gitconfig").write_text(rewrite)

    @property
    def machine(self):
        return self._site.view.current(Machine, self.name)

    @property
    def membership(self):
        return membership.load(Vignoble(self.root))

    def keep(self, joined):
        """As its membership, dialling by way of its link."""
        credential = joined.credential.but(access=joined.credential.access.but(url=self.link.url))
        self.root.mkdir(parents=True, exist_ok=True)
        membership.save(Vignoble(self.root), joined.but(credential=credential))

    async def _exec(self, *words, **options):
        argv = (*self.link.prefix, sys.executable, "-P", "-m", "pinard_core", *words)
        return await asyncio.create_subprocess_exec(
            *argv, cwd=self.home, env=self.env, stdin=subprocess.DEVNULL, **options
        )

    async def pinard(self, *words, status=0):
        process = await self._exec(*words, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        out, err = await process.communicate()
        ran = Ran(process.returncode, out.decode(), err.decode())
        assert ran.status == status, ran
        return ran

    async def start(self, *options, wait=True):
        with self.log.open("a") as output:
            self.process = await self._exec("host", "run", *options, stdout=output, stderr=output)
        if wait:
            await self.ready()

    async def ready(self):
        def serving():
            assert self.process.returncode is None, self.log.read_text()
            return self.machine and self.machine.connected and self.machine.capacity.agents

        await eventually(serving, f"the host {self.name} is ready")

    async def crash(self):
        """Kill -9. Its workers go on, and nothing starts it again."""
        self.process.kill()
        await self.process.wait()

    def processes(self):
        """All that was started on it has its HOME."""
        found = psutil.process_iter(["environ"])
        return [p for p in found if (p.info["environ"] or {}).get("HOME") == str(self.home)]

    async def close(self):
        if self.process and self.process.returncode is None:
            await self.crash()
        while started := self.processes():
            for process in started:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
        self.link.close()
        shutil.rmtree(self._sockets, ignore_errors=True)
        for log in [*self.home.glob("*.log"), *self.root.glob(".state/workers/*/*.log")][:6]:
            print(f"--- {self.name}: {Path(*log.parts[-2:])}\n{log.read_text(errors='replace')[-3000:]}")


class Estate:
    def __init__(self, site, gitlab, namespaces=False):
        self.site, self.hosts, self._port = site, {}, free_port()
        self.api = use_gitlab(site, gitlab)
        self._anchor = f"pin{secrets.token_hex(4)}" if namespaces else None
        # The range that is set aside for tests of networks.
        server = f"198.18.{secrets.randbelow(256)}.1" if namespaces else "127.0.0.1"
        self.address = f"{server}:{self._port}"
        if namespaces:
            _ip(f"link add {self._anchor} type veth peer name {self._anchor}b")
            _ip(f"address add {server} dev {self._anchor}")

    @property
    def listen(self):
        return {"address": self.address, "bind": self.address.partition(":")[0]}

    async def up(self, **config):
        await self.site.up(**{"listen": self.listen} | config)

    async def machine(self, name):
        """One that has not joined."""
        link = Veth(self.address, len(self.hosts)) if self._anchor else Relay(self._port)
        self.hosts[name] = FarHost(self, name, link)
        await link.open()
        return self.hosts[name]

    async def host(self, name, slots=4, labels=(), agents=("puppet",), start=True, machine=""):
        """`machine` tells apart two that join under one name."""
        host = await self.machine(machine or name)
        host.name = name
        key, later = jwt.Key(jwt.new_seed(jwt.USER)), utc_now() + timedelta(hours=1)
        access = Keyring(self.site.vignoble).invitation(Listen.model_validate(self.listen), key, later)
        await self.site.command(InviteHost, host=name, key=key.public, expires_at=later)
        credential = await joining.redeem(Code(vignoble="test", access=access, expires_at=later))
        capacity = Capacity(slots=slots, labels=labels, agents=agents)
        host.keep(membership.Membership(vignoble="test", credential=credential, capacity=capacity))
        if start:
            await host.start()
        return host

    async def merge(self, id):
        """Returns the merge request, once it is merged and its session is done."""
        session = await self.site.session(id, lambda s: s.merge_request and s.work.head)
        request = self.api.merge_requests[session.merge_request.seen.number]
        self.api.run_pipeline(request, "success")
        await self.site.decide(await self.site.ask("needs_approval", lambda a: a.session == id), "approve")
        await eventually(lambda: request.state == "merged", f"{id} is merged")
        self.api.run_pipeline("main", "success")
        await self.site.session(id, state="done")
        return request

    async def close(self):
        for host in self.hosts.values():
            await host.close()
        if self._anchor:
            _ip(f"link delete {self._anchor}")


@pytest.fixture
async def estate(site, gitlab):
    estate = Estate(site, gitlab)
    yield estate
    await estate.close()
