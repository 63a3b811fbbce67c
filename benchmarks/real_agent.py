"""Real Claude Code on the scripted model: a confined spawn, against the agent's own cold start."""

import asyncio
import json
import os
import subprocess
import sys
import time
from collections.abc import AsyncIterator
from typing import Any

import psutil

from benchmarks.rig import scratch_site, spare_is_warm
from pinard_core.plugins.installed_agents import profile_of
from pinard_core.system.processes import Process, stop_family
from tests.agents import setups
from tests.standins.model import Model
from tests.support.site import PATIENCE, Site

COLD, SPAWN = "Claude Code's cold start", "Spawn to Claude Code's first request"
_NAME = "claude-code"


def isolate() -> None:
    """Start this program again with no network but loopback, unless it has none. Real agents call home."""
    if [name for name, interface in psutil.net_if_stats().items() if interface.isup] != ["lo"]:
        flags = ["--net", *(["--map-root-user"] if os.getuid() else [])]
        again = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable, *sys.orig_argv[1:]]
        os.execvp("unshare", ["unshare", *flags, *again])


def _asked(model: Model, task: str) -> asyncio.Future[float]:
    """When the model first hears of that task."""
    heard: asyncio.Future[float] = asyncio.get_running_loop().create_future()

    def answer(_: object) -> str:
        if not heard.done():
            heard.set_result(time.monotonic())
        return "Done."

    model.when(task, answer)
    return heard


async def _cold_start(site: Site, model: Model, env: dict[str, str], task: str) -> float:
    """The command that Pinard runs, unconfined, and given only the three calls that ACP needs."""
    heard, began, pipe = _asked(model, task), time.monotonic(), subprocess.PIPE
    agent = await asyncio.create_subprocess_exec(
        *profile_of(_NAME, {}).command,
        cwd=site.repo,
        env=env,
        stdin=pipe,
        stdout=pipe,
        stderr=subprocess.DEVNULL,
        limit=2**24,
    )

    async def call(method: str, **params: object) -> Any:
        assert agent.stdin and agent.stdout
        request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
        agent.stdin.write(json.dumps(request).encode() + b"\n")
        while (message := json.loads(await agent.stdout.readline())).get("id") != method:
            pass
        return message["result"]

    try:
        async with asyncio.timeout(PATIENCE):
            await call("initialize", protocolVersion=1, clientCapabilities={})
            session = await call("session/new", cwd=str(site.repo), mcpServers=[])
            await call(
                "session/prompt", sessionId=session["sessionId"], prompt=[{"type": "text", "text": task}]
            )
            return await heard - began
    finally:
        await stop_family([*filter(None, [Process.find(agent.pid)])])
        await agent.wait()


async def samples(rounds: int) -> AsyncIterator[tuple[str, float]]:
    """Seconds for each side in turn. A first start fills the file cache, and is not counted."""
    async with Model() as model, scratch_site() as site:
        setup = setups.load(_NAME, model, site.home)
        ours = [*setup.path, setups.TOOLS / "bin"]
        if not (ours[0] / profile_of(_NAME, {}).command[0]).exists():
            raise RuntimeError("Claude Code is not in .tools. Run `scripts/test --agents` first.")
        env = setup.env | {"PATH": os.pathsep.join([*map(str, ours), os.defpath, "/usr/sbin"])}
        site.use_defaults()
        await site.up(env=env, agent=_NAME, max_workers=rounds)
        await _cold_start(site, model, site.env | env, "Warm up")
        for number in range(rounds):
            await spare_is_warm(site)
            yield COLD, await _cold_start(site, model, site.env | env, f"Cold task {number:03}")
            heard, began = _asked(model, task := f"Spawned task {number:03}"), time.monotonic()
            id = await site.spawn(task)
            yield SPAWN, await asyncio.wait_for(heard, PATIENCE) - began
            await site.session(id, state="idle", last_turn="finished")
