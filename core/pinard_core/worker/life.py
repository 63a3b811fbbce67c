"""A worker from start to end. It never exits by itself: it reports, goes inert, and the daemon stops it."""

import asyncio
import logging
from pathlib import Path
from typing import Literal, NoReturn

from pinard_core.agent_side.bridges.wire import AUTH_REQUIRED
from pinard_core.model.errors import PinardError
from pinard_core.model.events import AgentIdle, SessionEnded
from pinard_core.model.messages import ANSWER
from pinard_core.model.text import clip
from pinard_core.sandbox.environment import as_author
from pinard_core.sandbox.toolchains import in_project
from pinard_core.system.processes import MARKER, Process
from pinard_core.system.service import finishes, first, forever, retry_forever
from pinard_core.worker.acp.agent import Agent, CannotStart
from pinard_core.worker.acp.rpc import Gone, RpcError
from pinard_core.worker.btw import SideQuestions
from pinard_core.worker.channels import Channels
from pinard_core.worker.inbox import Arrival, Inbox
from pinard_core.worker.permissions.pending import PendingRequests
from pinard_core.worker.session.assignment import Assignment
from pinard_core.worker.session.context import Context
from pinard_core.worker.sharing.uploads import Uploads
from pinard_core.worker.tools.outside import OutsideCommands
from pinard_core.worker.tools.questions import Questions
from pinard_core.worker.tools.tool_socket import ToolSocket
from pinard_core.worker.turns import JOBS_NAMED, Turns

log = logging.getLogger(__name__)

_FLUSH_SECONDS = 1
_DETAIL_CHARACTERS = 4000
_UNSEEN = " If that works, add the files that it needs to `sandbox_read`."

Cue = Arrival | Literal["stirred", "park"]


class Worker:
    def __init__(self, assignment: Assignment) -> None:
        self._context = context = Context(assignment)
        self._session = session = context.session
        self.pane = context.pane
        self._permissions = PendingRequests(context)
        self._questions = Questions(context)
        self._outside = OutsideCommands(context, self._permissions)
        env = in_project({MARKER: str(assignment.folder)} | assignment.agent_env, Path(session.workspace))
        self._agent = Agent(assignment.profile, as_author(env, session.author))
        self._uploads = Uploads(context, self._agent)
        self._tool_socket = ToolSocket(
            context, {"ask": self._questions.ask, "outside": self._outside.call, "share": self._uploads.call}
        )
        self._agent.mcp_servers = [self._tool_socket.mcp_server]
        self._turns = Turns(context, self._agent, self._permissions, self._uploads)
        self._inbox = Inbox(context.bus, session.address, context.journal, context.outbox, self._turns)
        self._turns.more_queued = self._inbox.has_more
        side = SideQuestions(context, self._agent, self._turns)
        self._channels = Channels(context, self._turns, side, self._questions, self._inbox)
        self._sandboxed = assignment.sandbox is not None
        self._said_idle = False
        self._jobs: dict[Process, str] = {}
        self._ended = False

    async def run(self, stop: asyncio.Event) -> None:
        self.pane.note(f"{self._session.id}: {self._session.title}")
        log.info("Launch %d, in %s.", self._session.launch, self._session.workspace)
        await first(self._until(stop), self._keep_in_touch())
        await self._context.bus.connection.close()

    async def _keep_in_touch(self) -> None:
        name = f"pinard {self._session.vignoble} {self._session.id}"
        await retry_forever(lambda: self._context.bus.connection.open(name, patient=True))
        # Before any event: whoever sees one may ask a side question at once.
        await self._channels.open()
        self._inbox.online.set()
        mirror = self.pane.mirror.serve(self._context.bus, self._session.address)
        await first(self._context.outbox.publish(), self._turns.live.publish(), mirror)

    async def _until(self, stop: asyncio.Event) -> None:
        await first(self._live(), stop.wait())
        await self._end(SessionEnded(reason="stopped"))
        await finishes(self._context.outbox.drained.wait(), _FLUSH_SECONDS)
        self._context.journal.save()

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
        await forever()

    async def _start(self) -> None:
        try:
            self._context.journal.load()
            self.pane.listen(self._channels.on_typed)
            await self._tool_socket.open()
            self._agent.env = self._tool_socket.environment(self._agent.env) | self._uploads.open()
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
        """Play one turn after another, until the session is to park."""
        if message := self._context.journal.memory.in_hand:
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
        return "park" if await self._inbox.is_empty() else await forever()

    def _report_idle(self, jobs: dict[Process, str]) -> None:
        self._jobs = jobs
        self._context.outbox.emit(AgentIdle(jobs=tuple(jobs.values())[:JOBS_NAMED]))

    async def _watch_jobs(self) -> NoReturn:
        """Report as background jobs end. The daemon puts off parking until it hears that none is left."""
        while self._said_idle and self._jobs:
            for job in self._jobs:
                await job.exited()
            self._report_idle(await self._turns.jobs())
        await forever()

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
        self._uploads.close()
        self._permissions.abandon()
        await self._channels.settled()
        if not self._ended:
            self._ended = True
            log.info("Ended: %s. %s", ending.reason, ending.detail)
            detail = clip(self._context.redact(ending.detail), _DETAIL_CHARACTERS)
            self._context.outbox.emit(ending.but(detail=detail))
            self.pane.note(f"[{ending.reason.replace('_', ' ')}] {ending.detail}")
