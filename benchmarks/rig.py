"""The whole system in a scratch folder, with the Slack stand-in and the instant agent."""

import asyncio
import contextlib
import io
import json
import os
import sys
import tempfile
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import psutil

from pinard_core.model.sessions import Session
from pinard_core.sandbox.selftest import obstacle
from tests.journeys.slack.talk import LEAD
from tests.standins.slack import FakeSlack
from tests.support.prepared import ready_workspaces
from tests.support.site import PATIENCE, Site, eventually

MB = 1_000_000
INSTANT_AGENT = Path(__file__).with_name("instant_agent.py")


@dataclass
class Rig:
    site: Site
    slack: FakeSlack
    agent: list[str]
    prompts: asyncio.StreamReader

    async def prompted(self, text: str) -> float:
        """When an agent read the next prompt, on the monotonic clock, which processes share."""
        arrived, prompt = json.loads(await asyncio.wait_for(self.prompts.readline(), PATIENCE))
        if text not in prompt:
            raise RuntimeError(f"Expected a prompt with {text!r}, and got {prompt}")
        return float(arrived)

    def resident_megabytes(self) -> dict[str, list[float]]:
        pids = {name: [self.site.pid(name)] for name in ("daemon", "bot", "bus")}
        pids["supervisor"] = [self.site.supervisor.pid]
        pids["worker"] = [session.worker_pid for session in self.site.view.live(Session).values()]
        # Given no pid, psutil would measure this process.
        if missing := [name for name, found in pids.items() if not all(found)]:
            raise RuntimeError(f"Not running: {', '.join(missing)}")
        return {name: [psutil.Process(pid).memory_info().rss / MB for pid in pids[name]] for name in pids}


async def spare_is_warm(site: Site) -> None:
    spares = site.vignoble.state / "spares"
    await eventually(lambda: any(map(_is_being_read, spares.glob("*/*"))), "a spare is warm")


async def workspace_is_prepared(site: Site, seconds: float = PATIENCE) -> None:
    await eventually(lambda: ready_workspaces(site), "a workspace is prepared", seconds)


def _is_being_read(path: Path) -> bool:
    """A spare opens its FIFO once it is ready, and until then this open fails."""
    try:
        os.close(os.open(path, os.O_WRONLY | os.O_NONBLOCK))
    except OSError:
        return False
    return path.is_fifo()


@contextlib.asynccontextmanager
async def lines_of(fifo: Path) -> AsyncIterator[asyncio.StreamReader]:
    os.mkfifo(fifo)
    reader = asyncio.StreamReader()
    # Open for writing too, so that it does not end when an agent does.
    transport, _ = await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), fifo.open("r+b", buffering=0)
    )
    with contextlib.closing(transport):
        yield reader


@contextlib.asynccontextmanager
async def scratch_site() -> AsyncIterator[Site]:
    with tempfile.TemporaryDirectory(prefix="pinard-benchmark-") as folder:
        site = Site(Path(folder))
        try:
            yield site
        finally:
            # Closing prints the logs, which matter only after a failure.
            with contextlib.redirect_stdout(sys.stderr if sys.exception() else io.StringIO()):
                await site.close()


@contextlib.asynccontextmanager
async def running(
    script: Path = INSTANT_AGENT,
    env: Mapping[str, str] | None = None,
    *,
    defaults: bool = False,
    published_limits: bool = False,
    **config: object,
) -> AsyncIterator[Rig]:
    """`config` is merged into vignes.yaml. With `defaults`, agents are confined, or it does not start.

    A benchmark of many sessions asks for `published_limits`, which are Slack's rate limits.
    """
    async with FakeSlack(published_limits=published_limits) as slack, scratch_site() as site:
        fifo = site.folder / "prompts"
        if defaults:
            if cause := await obstacle(site.env):
                raise RuntimeError(cause)
            site.use_defaults()
            fifo = site.shared / "prompts"
        agent = [sys.executable, "-I", "-S", str(script), str(fifo)]
        async with lines_of(fifo) as prompts:
            await site.up(
                env={**slack.env, **(env or {})},
                agent="instant",
                agents={"instant": {"command": agent}},
                chat={"slack": {"channel": slack.channel}},
                **{"people": {"lead": {"role": "approver", "slack": LEAD}}} | config,
            )
            await slack.until(lambda: slack.open_sockets, PATIENCE)
            yield Rig(site, slack, agent, prompts)
            if slack.violations:
                raise RuntimeError(f"Slack would have refused: {slack.violations}")
