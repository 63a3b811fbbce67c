"""Three real NATS nodes, run from `manifests/nats` as docs/cluster.md says.

async with Cluster(tmp_path / "cluster") as cluster:
    await site.up(env=cluster.env())
    await cluster.nodes[0].stop()       # kill -9
    await cluster.nodes[0].start()
"""

import asyncio
import os
import shutil
import signal
import subprocess
import sys

from pinard_core.bus.server.websocket import self_signed
from tests.support.configured_nats import free_port
from tests.support.nats_server import program
from tests.support.paths import CHECKOUT
from tests.support.site import eventually

MANIFESTS = CHECKOUT / "manifests" / "nats"


class Node:
    def __init__(self, folder, name, ports, routes):
        self.name = name
        self.port, self.websocket_port, peer_port = ports
        self.store, self.log = folder / name, folder / f"{name}.log"
        self.process = None
        self._folder = folder
        self._env = {
            "NODE_NAME": name,
            "NODE_CLIENTS": f"127.0.0.1:{self.port}",
            "NODE_WEBSOCKET": f"127.0.0.1:{self.websocket_port}",
            "NODE_PEERS": f"127.0.0.1:{peer_port}",
            "NODE_ROUTES": f"[{', '.join(routes)}]",
            "NODE_STORE": name,
        }

    async def start(self):
        """Returns once it listens, which is before it has caught up."""
        with self.log.open("w") as log:
            self.process = await asyncio.create_subprocess_exec(
                program(), "-c", "node.conf", cwd=self._folder, env=self._env, stderr=log
            )
        await eventually(lambda: self.said("Server is ready") or self.process.returncode is not None)
        assert self.process.returncode is None, self.log.read_text()

    def said(self, words):
        return words in self.log.read_text()

    async def stop(self, how=signal.SIGKILL):
        if self.process and self.process.returncode is None:
            os.kill(self.process.pid, how)
            await self.process.wait()


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True)
        shutil.copy(MANIFESTS / "node.conf", folder)
        subprocess.run([sys.executable, MANIFESTS / "accounts.py"], cwd=folder, check=True)
        certificate, key = self_signed("127.0.0.1")
        for name, content in {"ca.pem": certificate, "node.pem": certificate, "node.key": key}.items():
            (folder / name).write_bytes(content)
        ports = set()
        while len(ports) < 9:
            ports.add(free_port())
        triples = [list(ports)[n::3] for n in range(3)]
        routes = [f"nats://127.0.0.1:{triple[2]}" for triple in triples]
        self.nodes = [Node(folder, f"node{n}", triple, routes) for n, triple in enumerate(triples)]

    def env(self, scheme="tls"):
        """Pinard's settings for it, over `tls` or `wss`."""
        ports = [node.websocket_port if scheme == "wss" else node.port for node in self.nodes]
        name, _, seed = (self.folder / "pinard.env").read_text().strip().partition("=")
        return {
            "PINARD_NATS_URL": ",".join(f"{scheme}://127.0.0.1:{port}" for port in ports),
            "PINARD_NATS_CA": str(self.folder / "ca.pem"),
            name: seed,
        }

    def named(self, name):
        return next(node for node in self.nodes if node.name == name)

    async def start(self):
        # In turn, as two that dial each other at once may both hang up.
        for node in self.nodes:
            await node.start()
        # One that joins after the election does not log its result.
        await eventually(lambda: any(node.said("metadata leader") for node in self.nodes), "a leader")

    async def stop(self):
        await asyncio.gather(*(node.stop() for node in self.nodes))

    async def __aenter__(self):
        try:
            await self.start()
        except BaseException:
            await self.stop()
            raise
        return self

    async def __aexit__(self, *error):
        await self.stop()
