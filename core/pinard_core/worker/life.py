"""A worker from start to end. It never exits by itself: it reports, goes inert, and the daemon stops it."""

import asyncio
import contextlib
import logging
from pathlib import Path
from typing import Literal, NoReturn

from pinard_core.agent_side.conductor_tools import tools_for
from pinard_core.agent_side.tools import Outside
from pinard_core.bus.client import Bus
from pinard_core.bus.remote_worker import worker_connection
from pinard_core.model.errors import PinardError
from pinard_core.model.events import AgentIdle, SessionEnded
from pinard_core.model.messages import ANSWER
from pinard_core.model.text import Redactor, clip
from pinard_core.sandbox.toolchains import in_project
from pinard_core.system.processes import MARKER, Process
from pinard_core.system.service import first, retry_forever
from pinard_core.worker.acp.agent import AUTH_REQUIRED, Agent, CannotStart
from pinard_core.worker.acp.rpc import Gone, RpcError
from pinard_core.worker.btw import SideQuestions
from pinard_core.worker.channels import Channels
from pinard_core.worker.inbox import Arrival, Inbox
from pinard_core.worker.session.assignment import Assignment
from pinard_core.worker.session.journal import Journal
from pinard_core.worker.session.outbox import Outbox
from pinard_core.worker.session.pane import Pane
from pinard_core.worker.tools import handlers as voice
from pinard_core.worker.tools.outside import OutsideCommands
from pinard_core.worker.tools.questions import Questions
from pinard_core.worker.tools.tool_socket import Caller, Handler, ToolSocket
from pinard_core.worker.turns import JOBS_NAMED, Turns

log = logging.getLogger(__name__)

_FLUSH_SECONDS = 1
_DETAIL_CHARACTERS = 4000
_UNSEEN = " If that works, add the files that it needs to `sandbox_read`."

Cue = Arrival | Literal["stirred", "park"]


class Worker:
    def __init__(self, assignment: Assignment) -> None:
        self._session = session = assignment.job.session
        redact = Redactor(assignment.secrets)
        self._bus = bus = Bus(worker_connection(assignment.job.access), session.vignoble)
        self.pane = Pane(redact)
        self._journal = Journal(assignment.folder)
        self._outbox = Outbox(bus, session, self._journal, redact)
        self._questions = Questions(session.questions, self._journal, self._outbox, self.pane)
        tools = tools_for(session.post, sandboxed=bool(assignment.sandbox))
        own: dict[str, Handler] = {"ask": self._questions.ask, "outside": self._call_outside}
        handlers = voice.handlers(tools, bus, session.address, self._journal, self._outbox, own)
        self._tool_socket = ToolSocket(assignment, tools, handlers, redact)
        env = in_project({MARKER: str(assignment.folder)} | assignment.agent_env, Path(session.workspace))
        env = self._tool_socket.environment(env)
        self._agent = Agent(assignment.profile, env)
        self._agent.mcp_servers = [self._tool_socket.mcp_server]
        self._turns = Turns(assignment, self._agent, bus, self._journal, self._outbox, self.pane)
        self._outside = OutsideCommands(assignment, self._turns.permissions, redact)
        self._inbox = Inbox(bus, session.address, self._journal, self._outbox, self._turns)
        side = SideQuestions(self._agent, self._turns, self._outbox, session.workspace)
        self._channels = Channels(bus, session, self._turns, side, self._questions, self._inbox, self.pane)
        self._sandboxed = assignment.sandbox is not None
        self._said_idle = False
        self._jobs: dict[Process, str] = {}
        self._ended = False

    async def run(self, stop: asyncio.Event) -> None:
        self.pane.note(f"{self._session.id}: {self._session.title}")
        log.info("Launch %d, in %s.", self._session.launch, self._session.workspace)
        await first(self._until(stop), self._keep_in_touch())
        await self._bus.connection.close()

    async def _keep_in_touch(self) -> None:
        name = f"pinard {self._session.vignoble} {self._session.id}"
        await retry_forever(lambda: self._bus.connection.open(name, patient=True))
        # Before any event: whoever sees one may ask a side question at once.
        await self._channels.open()
        self._inbox.online.set()
        mirror = self.pane.mirror.serve(self._bus, self._session.address)
        await first(self._outbox.publish(), self._turns.live.publish(), mirror)

    async def _until(self, stop: asyncio.Event) -> None:
        await first(self._live(), stop.wait())
        await self._end(SessionEnded(reason="stopped"))
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_FLUSH_SECONDS):
                await self._outbox.drained.wait()
        self._journal.save()

    async def _live(self) -> NoReturn:
        try:
            await self._start()
            await first(self._work(), self._obey())
            ending = SessionEnded(reason="parked")
        except CannotStart as error:
            ending = SessionEnded(reason="cannot_start", detail=str(error))
        except Gone as error:
            ending = SessionEnded(reason="agent_exited", detail=str(error))
        except Exception as error:
            log.exception("The worker failed.")
            ending = SessionEnded(reason="agent_exited", detail=f"The worker failed: {error!r}")
        await self._end(ending)
        await _for_ever()

    async def _start(self) -> None:
        try:
            self._journal.load()
            self.pane.listen(self._channels.on_typed)
            await self._tool_socket.open()
            await self._turns.open()
        except RpcError as error:
            if error.code == AUTH_REQUIRED:
                raise self._agent.signed_out(error) from error
            raise CannotStart(f"The agent {self._agent.profile.name} did not start: {error}") from error
        except Gone as error:
            if self._agent.peer.was_killed:
                raise
            command = " ".join(self._agent.profile.command)
            advice = (
                f"It was starting. Run `{command}` by hand to see why.{_UNSEEN if self._sandboxed else ''}"
            )
            raise CannotStart(f"{error}\n{advice}") from error
        except PinardError as error:
            raise CannotStart(str(error)) from error

    async def _obey(self) -> None:
        await self._inbox.online.wait()
        await self._channels.obey()

    async def _work(self) -> None:
        """Returns when the session is to park."""
        if message := self._journal.memory.in_hand:
            self._turns.begin(message)
            await self._turns.finish()
            await self._release_calls()
        while True:
            cue = await first(self._lost(), self._inbox.next(), self._stirred(), self._rest())
            if cue == "park":
                await self._turns.give_up_jobs()
                return
            if cue == "stirred":
                await self._turns.follow()
            elif await self._take(cue):
                await self._turns.finish()
            else:
                continue
            await self._release_calls()
            self._said_idle = False
            self._channels.park.clear()

    async def _call_outside(self, wanted: Outside, caller: Caller) -> None:
        await self._outside.call(wanted, caller)

    async def _release_calls(self) -> None:
        self._questions.release()
        await self._outside.stop()

    async def _take(self, arrival: Arrival) -> bool:
        if arrival.message and arrival.message.type == ANSWER:
            await self._questions.settle(arrival.message)
            # The daemon takes an answered session for busy, even if no turn comes of it.
            self._said_idle = False
        return await self._inbox.take(arrival)

    async def _lost(self) -> Cue:
        await self._agent.peer.gone.wait()
        raise Gone(self._agent.peer.exit_reason)

    async def _stirred(self) -> Cue:
        await self._turns.stirred.wait()
        return "stirred"

    async def _rest(self) -> Cue:
        if not self._said_idle and await self._inbox.is_empty():
            jobs = await self._turns.jobs()
            self._said_idle = True
            self._report_idle(jobs)
        await first(self._channels.park.wait(), self._watch_jobs())
        await self._channels.settled()
        return "park" if await self._inbox.is_empty() else await _for_ever()

    def _report_idle(self, jobs: dict[Process, str]) -> None:
        self._jobs = jobs
        self._outbox.emit(AgentIdle(jobs=tuple(jobs.values())[:JOBS_NAMED]))

    async def _watch_jobs(self) -> NoReturn:
        """The daemon puts off parking until it hears that none is left."""
        while self._said_idle and self._jobs:
            for job in self._jobs:
                await job.exited()
            self._report_idle(await self._turns.jobs())
        await _for_ever()

    async def _end(self, ending: SessionEnded) -> None:
        self._tool_socket.close()
        await self._release_calls()
        await self._channels.close()
        if ending.reason == "parked":
            # A question may have slipped in just before the channels closed.
            await self._channels.settled()
        try:
            await self._agent.stop()
        except PinardError as error:
            log.error("%s", error)
        self._turns.permissions.abandon()
        await self._channels.settled()
        if not self._ended:
            self._ended = True
            log.info("Ended: %s. %s", ending.reason, ending.detail)
            self._outbox.emit(ending.but(detail=clip(self._outbox.redact(ending.detail), _DETAIL_CHARACTERS)))
            self.pane.note(f"[{ending.reason.replace('_', ' ')}] {ending.detail}")


async def _for_ever() -> NoReturn:
    while True:
        await asyncio.Event().wait()
