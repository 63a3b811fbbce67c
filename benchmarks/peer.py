"""cli-agent-orchestrator, driven by its HTTP API, which is its quickest way in."""

import asyncio
import contextlib
import json
import os
import shlex
import subprocess
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import aiohttp

from benchmarks.rig import lines_of, scratch_site
from tests.support.site import PATIENCE, Site, eventually

# Set by peer.sh, inside the namespace.
_SERVER = "PINARD_PEER_SERVER"
# Its default port, which is free in a new namespace.
_URL = "http://127.0.0.1:9889"


def install_and_isolate() -> None:
    """Start this program again by way of peer.sh, unless that has been done."""
    if _SERVER not in os.environ:
        script = Path(__file__).with_name("peer.sh")
        os.execv(script, [script, sys.executable, *sys.orig_argv[1:]])


class Peer:
    """It has one session at a time, so that its polling of panes adds nothing to Pinard's samples."""

    def __init__(self, site: Site, http: aiohttp.ClientSession, prompts: asyncio.StreamReader) -> None:
        self._site, self._http, self._prompts = site, http, prompts
        self._terminal: dict[str, str] = {}

    async def _call(self, method: str, path: str, body: object = None, **query: str) -> Any:
        async with self._http.request(method, path, params=query, json=body) as response:
            if not response.ok:
                raise RuntimeError(f"The peer refused {method} {path}: {await response.text()}")
            return await response.json()

    async def answers(self) -> bool:
        with contextlib.suppress(aiohttp.ClientConnectionError):
            return bool(await self._call("GET", "/health"))
        return False

    async def spawn(self, task: str) -> None:
        self._terminal = await self._call(
            "POST",
            "/sessions",
            {"initial_message": task},
            provider="mock_cli",
            agent_profile="developer",
            working_directory=str(self._site.repo),
            use_worktree="true",
        )

    async def send(self, text: str) -> None:
        await self._call("POST", f"/terminals/{self._terminal['id']}/input", message=text)

    async def prompted(self, text: str) -> float:
        """When the agent read that text. The peer may type lines of its own first, or repeat an old one."""
        async with asyncio.timeout(PATIENCE):
            while True:
                arrived, line = json.loads(await self._prompts.readline())
                if text in line:
                    return float(arrived)

    async def settled(self) -> None:
        async def is_at_rest() -> bool:
            terminal = await self._call("GET", f"/terminals/{self._terminal['id']}")
            return terminal["status"] in ("idle", "completed")

        await eventually(is_at_rest, "the peer has seen the answer")

    async def end(self) -> None:
        await self._call("DELETE", f"/sessions/{self._terminal['session_name']}")


def _offer_agent(site: Site, fifo: Path) -> None:
    """The peer types `mock_cli` at a login shell, which sets PATH afresh."""
    script = Path(__file__).with_name("instant_terminal_agent.py")
    program = site.home / "mock_cli"
    program.write_text(
        f"#!/bin/sh\nexec {shlex.join([sys.executable, '-I', '-S', str(script), str(fifo)])}\n"
    )
    program.chmod(0o755)
    (site.home / ".profile").write_text('PATH="$HOME:$PATH"\n')


@contextlib.asynccontextmanager
async def running() -> AsyncIterator[Peer]:
    """A site of its own gives it a repository, a HOME and a tmux socket, and ends its processes."""
    async with scratch_site() as site, aiohttp.ClientSession(_URL) as http:
        fifo = site.folder / "prompts"
        _offer_agent(site, fifo)
        site.vignoble.logs.mkdir()
        with (site.vignoble.logs / "peer.log").open("w") as log:
            site.supervisor = await asyncio.create_subprocess_exec(
                os.environ[_SERVER],
                cwd=site.home,
                env=site.env | {"SHELL": "/bin/sh"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        async with lines_of(fifo) as prompts:
            peer = Peer(site, http, prompts)
            await eventually(peer.answers, "the peer's server answers")
            yield peer
