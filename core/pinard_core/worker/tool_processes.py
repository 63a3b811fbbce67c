"""Finding and stopping the processes that a turn's tools started, and none of the agent's own helpers."""

import asyncio
import contextlib
import os
import sys
from collections.abc import Mapping, Set
from dataclasses import dataclass
from pathlib import Path

import psutil

from pinard_core.model.errors import PinardError
from pinard_core.system.processes import Process, family, stop

_GRACE_SECONDS = 1.0
_ROUNDS = 20


@dataclass(frozen=True)
class Kin:
    parent: int
    group: int
    # The pipe or socket on its standard input, if any.
    channel: str = ""
    is_shell_command: bool = False
    command: str = ""


def tool_pids(kin: Mapping[int, Kin], agent: int, older: Set[int]) -> set[int]:
    """What started during the turn, less an earlier turn's background jobs and any helper that came late.

    A helper, such as an MCP server, stays in its parent's group and is spoken to on its standard input.
    """
    jobs = {kin[pid].group for pid in kin.keys() & older} - {agent}

    def helps(pid: int) -> bool:
        if pid in older or pid not in kin:
            return pid in kin
        own, parent = kin[pid], kin.get(kin[pid].parent)
        if not (parent and own.channel and own.group == parent.group and helps(own.parent)):
            return False
        if own.channel == parent.channel:
            # A launcher hands its input on to the real server.
            return own.parent not in older
        return not own.is_shell_command

    return {pid for pid in kin if kin[pid].group not in jobs and not helps(pid)} - older


def job_pids(kin: Mapping[int, Kin], tools: Set[int]) -> set[int]:
    """The first process of each background job, among what `tool_pids` found once a turn is over.

    A job is a shell command, or has lost its parent, or leads a group and is not spoken to. The rest are
    helpers that started late, and their children.
    """

    def is_job(pid: int) -> bool:
        own, parent = kin[pid], kin.get(kin[pid].parent)
        return not parent or own.is_shell_command or (own.group != parent.group and not own.channel)

    return {pid for pid in tools if kin[pid].parent not in tools and is_job(pid)}


class Tools:
    """The processes that the agent starts from now on. It is made just before a prompt."""

    def __init__(self, agent: Process, marker: str) -> None:
        self._agent = agent
        self._marker = marker
        self._older = set(psutil.pids())
        self._found: set[Process] = set()

    async def look(self) -> set[Process]:
        """Find them, and remember them: one that cleared its environment would be lost with its parent."""
        self._found, _ = await asyncio.to_thread(self._search)
        return self._found

    async def jobs(self) -> dict[Process, str]:
        """Each background job's command."""
        self._found, kin = await asyncio.to_thread(self._search)
        pids = job_pids(kin, {process.pid for process in self._found})
        return {process: kin[process.pid].command for process in self._found if process.pid in pids}

    async def stop(self) -> None:
        for round_ in range(_ROUNDS):
            if not (found := await self.look()):
                return
            await stop(found, 0 if round_ else _GRACE_SECONDS)
        raise PinardError("The agent's commands start again as fast as they are stopped. Kill the session.")

    def _search(self) -> tuple[set[Process], dict[int, Kin]]:
        everyone = family([self._agent, *self._found], self._marker)
        kin = {}
        for process in everyone:
            with contextlib.suppress(psutil.Error, OSError):
                if not self._adopts_orphans(process.pid):
                    kin[process.pid] = _describe(process.pid)
        pids = tool_pids(kin, self._agent.pid, self._older)
        return {process for process in everyone if process.pid in pids}, kin

    def _adopts_orphans(self, pid: int) -> bool:
        """A sandbox's first process, whose children would otherwise pass for its helpers."""
        process = psutil.Process(pid)
        return process.ppid() == self._agent.pid and process.name() == "bwrap"


def _describe(pid: int) -> Kin:
    process = psutil.Process(pid)
    words = process.cmdline()
    shell = not {"-c", "-lc"}.isdisjoint(words[1:3])
    return Kin(process.ppid(), os.getpgid(pid), _channel(pid), shell, " ".join(words))


def _channel(pid: int) -> str:
    if sys.platform != "linux":
        # It cannot be seen, so the process group alone decides.
        return str(pid)
    with contextlib.suppress(OSError):
        if (target := str(Path(f"/proc/{pid}/fd/0").readlink())).startswith(("pipe:", "socket:")):
            return target
    return ""
