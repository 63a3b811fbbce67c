"""A sandboxed agent's surroundings: what it sees of its session's folder, and which hosts it reaches."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from pinard_core.config import sandbox as network
from pinard_core.config.sandbox import Target
from pinard_core.sandbox import needs, sign_in
from pinard_core.sandbox.description import Sandbox
from pinard_core.sandbox.online import Start, online
from pinard_core.sandbox.proxy import Proxy
from pinard_core.sandbox.toolchains import HOLD_SECONDS
from pinard_core.system.service import finishes
from pinard_core.worker.permissions.pending import PendingRequests
from pinard_core.worker.session.context import Context

_MOST_ASKS = 10
_OUTSIDE = "\nThat is on the real machine or its link, outside the sandbox."
# Codex announces a command a moment after it has started it.
_ANNOUNCEMENT_SECONDS = 0.5


class Confinement:
    def __init__(self, context: Context, permissions: PendingRequests) -> None:
        self._assignment = context.assignment
        self._pane = context.pane
        self._permissions = permissions
        # By host, for this turn. The daemon's grants are what lasts longer.
        self._answers: dict[str, asyncio.Future[bool | None]] = {}
        self._in_turn = self._tool_ran = False
        self._tool_runs = asyncio.Event()
        # What the agent itself asked for, before it had used any tool.
        self._its_own: set[str] = set()

    @contextlib.asynccontextmanager
    async def around(self, start: Start) -> AsyncIterator[Start]:
        sandbox = self._sandbox(start)
        proxy = Proxy(sandbox.hosts, start.env, self._referee)
        profile = self._assignment.profile
        moving = {place.partition("/")[0] for place in profile.home_moved_by.values()}
        env = {name: value for name, value in start.env.items() if name not in moving} | profile.sandbox_env
        async with (
            sign_in.shared(sandbox, profile.home_sign_in),
            online(sandbox, proxy, start.argv, env) as confined,
        ):
            yield confined

    def tools_run(self, running: bool) -> None:
        (self._tool_runs.set if running else self._tool_runs.clear)()
        self._tool_ran |= running

    def turn_began(self) -> None:
        self._in_turn = True

    def turn_ended(self) -> None:
        self._in_turn, self._answers = False, {}
        self._tool_runs.clear()

    @property
    def hint(self) -> str:
        """What to add to a failed turn's error, since one of these hosts may be the agent's model."""
        hosts = ", ".join(sorted(self._its_own))
        return hosts and f"\nThe sandbox refused the agent {hosts}. If it needs one, add that to `network`."

    def _sandbox(self, start: Start) -> Sandbox:
        """The agent's sandbox. The journal and the transcript stay out of its sight."""
        assignment, folder = self._assignment, self._assignment.agents_folder
        assert assignment.sandbox
        read = (assignment.attachments, assignment.launcher.parent)
        for shown in (*read, folder):
            shown.mkdir(parents=True, exist_ok=True)
        base = assignment.sandbox.but(reads_only=assignment.job.session.reads_only)
        return needs.for_agent(base, assignment.profile, start.env, (*read, assignment.socket), [folder])

    async def _referee(self, target: Target) -> str:
        host = str(target)
        if await self._is_quiet(target) or self._assignment.job.session.reads_only:
            return f"Pinard's sandbox refused {host}, which is not under `network`."
        if host not in self._answers:
            if sum(not answer.done() for answer in self._answers.values()) >= _MOST_ASKS:
                return f"Pinard's sandbox refused {host}: {_MOST_ASKS} other hosts are waiting for a person."
            detail = host + (_OUTSIDE if network.is_local(target.host) else "")
            self._answers[host] = self._permissions.ask(f"reach {host}", detail, host)
        answer = self._answers[host]
        await asyncio.wait([answer], timeout=HOLD_SECONDS)
        if not answer.done() or answer.result() is None:
            return (
                f"Pinard's sandbox asked a person about {host}, and has no answer yet. Say that you need it."
            )
        return "" if answer.result() else f"A person refused {host}. Do without it, or say why you need it."

    async def _is_quiet(self, target: Target) -> bool:
        """Whether it is the agent's own traffic, and not the work's. Nobody is asked about that."""
        profile, host = self._assignment.profile, str(target)
        if network.covers(profile.quiet_hosts, target):
            return True
        # Refused github.com as it starts, Codex tries api.github.com once, by when a tool may be running.
        is_fallback = host not in self._its_own and host.removeprefix("api.") in self._its_own
        if not is_fallback:
            if not profile.model_hosts or (self._tool_ran and host not in self._its_own):
                return False
            if await finishes(self._tool_runs.wait(), _ANNOUNCEMENT_SECONDS if self._in_turn else 0):
                return False
        if host not in self._its_own:
            self._its_own.add(host)
            self._pane.note(f"[The sandbox refused {host}, which the agent itself asked for]")
        return True
