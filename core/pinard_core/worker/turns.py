"""One turn after another: prompting the agent, reporting what it does, and cutting it short."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

from pinard_core.bus.remote_worker import leave_to_push
from pinard_core.git.runner import Git
from pinard_core.model.chats import is_direct
from pinard_core.model.errors import PinardError
from pinard_core.model.events import (
    EXCERPT_CHARACTERS,
    AgentNotice,
    Answer,
    FileShared,
    Receipt,
    TurnEnded,
    TurnStarted,
    WorkerEvent,
)
from pinard_core.model.limits import EVENT_CHARACTERS, PLAN_CHARACTERS
from pinard_core.model.messages import COMPACT, PUSH, REVERT, InboxMessage, Reply, handover_of
from pinard_core.model.sessions import Usage
from pinard_core.model.text import clip, headline, without_conversation
from pinard_core.plugins.workspaces import gaps
from pinard_core.system.processes import Process
from pinard_core.system.service import first, forever
from pinard_core.worker.acp import failures, updates
from pinard_core.worker.acp.agent import Agent, Respond
from pinard_core.worker.acp.modes import ModeKeeper
from pinard_core.worker.acp.plan_mode import PlanFiles
from pinard_core.worker.acp.rpc import Gone, Json, RpcError
from pinard_core.worker.acp.transcript import Line, Transcript
from pinard_core.worker.acp.updates import PermissionCall, Speech, ToolCall, Update
from pinard_core.worker.confinement import Confinement
from pinard_core.worker.conversation import Conversation
from pinard_core.worker.git import committing, describing
from pinard_core.worker.git.work import Folder, Workspace
from pinard_core.worker.meter import Meter
from pinard_core.worker.permissions.pending import PendingRequests
from pinard_core.worker.permissions.requests import with_command
from pinard_core.worker.session import prompts
from pinard_core.worker.session.attachments import blocks_of
from pinard_core.worker.session.context import Context
from pinard_core.worker.session.live import Live
from pinard_core.worker.session.outbox import fitted
from pinard_core.worker.sharing.links import without_links
from pinard_core.worker.sharing.uploads import Uploads
from pinard_core.worker.tool_processes import Tools

log = logging.getLogger(__name__)

_SUMMARY_CHARACTERS = 4000
_JOB_CHARACTERS = 150
JOBS_NAMED = 10
_CANCEL_SECONDS = 3
# In one turn, so that an agent which keeps asking for what a pattern denies comes to rest.
_MOST_PROMPTS = 5
# Nothing marks the end of a turn that the agent started by itself, so silence does.
_QUIET_SECONDS = 2
_QUIET_TOOL_SECONDS = 600
# Gemini CLI has the second name for it.
_COMPACTING = ("compact", "compress")
_COMPACT_SECONDS = 600
_STOP_REASONS = {
    "max_tokens": "The agent reached its limit of tokens.",
    "max_turn_requests": "The agent reached its limit of steps for one turn.",
    "refusal": "The agent's model refused to go on.",
}


class _Turn:
    def __init__(self, message: InboxMessage | None, tools: Tools) -> None:
        self.message = message
        self.tools = tools
        self.prompted = False
        self.delivered = False
        # Whether the last request for permission was refused.
        self.refused = False
        # What follows the agent's words: the files that they hold or link, and a note of the worker's.
        self.files: list[FileShared] = []
        self.note = ""
        self.committed = False
        # What the agent's own plan mode handed over, which ends the turn.
        self.handed_over = ""
        # Its answer is shown as its plan, and so not as an answer too.
        self.answer_is_plan = False
        self.interrupted = asyncio.Event()
        self.interrupted_by = ""
        # What to tell whoever interrupts, once the agent and its tools have stopped.
        self.halted: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()


class Turns:
    def __init__(
        self, context: Context, agent: Agent, permissions: PendingRequests, uploads: Uploads
    ) -> None:
        self._context = context
        self._assignment = assignment = context.assignment
        self._session = session = context.session
        self._journal = context.journal
        self._outbox = context.outbox
        self._agent = agent
        self.permissions = permissions
        self._uploads = uploads
        self._meter = Meter(agent)
        self._transcript = Transcript(assignment.folder)
        self.conversation = Conversation(agent, assignment, self._transcript)
        self._git = git = Git(Path(session.workspace), assignment.git_env, sandbox=assignment.sandbox)
        leave, renew = partial(leave_to_push, context.bus, session), context.current_git_env
        self.workspace = (
            Folder()
            if session.conducts or session.reads_only
            else Workspace(session, git, assignment.job.git_env, assignment.secrets, leave, renew)
        )
        self._confinement = Confinement(context, permissions)
        self.live = Live(context)
        self.opened = asyncio.Event()
        # Set by each sign of work that no turn has accounted for yet.
        self.stirred = asyncio.Event()
        self._speech = Speech()
        self._plan_files = PlanFiles()
        self._shown: set[str] = set()
        self._turn: _Turn | None = None
        self._modes = ModeKeeper(agent, self._tell, free=assignment.allows_anything)
        # The id of each of this turn's requests that waited for a person.
        self._held: dict[Respond, str] = {}
        agent.on_withdrawn = lambda respond: self.permissions.decide(self._held.pop(respond, ""), None)
        # From the first turn on, so that it sees what every turn left running.
        self._all_tools: Tools | None = None
        # The inbox's, which is made later.
        self.more_queued: Callable[[], Awaitable[bool]]

    async def open(self) -> None:
        agent, session, conversation = self._agent, self._session, self.conversation
        agent.peer.on_junk = self._tell
        # While the agent starts, which takes longer.
        checkpoint = asyncio.create_task(self.workspace.open())
        try:
            folder = self._assignment.agents_folder
            confine = self._confinement.around if self._assignment.sandbox else None
            # The project's own repository has the target too, and git needs no sandbox there.
            git = self._git.at(sandbox.repository) if (sandbox := self._git.sandbox) else self._git
            conversation.rules += await describing.rules(git, self._assignment)
            await agent.start(session.workspace, folder, session.model, conversation.rules, confine)
            memory = self._journal.memory = self._journal.memory.after_handover(handover_of(session))
            # After a handoff, the new agent starts from the transcript.
            earlier = memory.conversation if memory.agent in ("", session.agent) else ""
            await conversation.open(earlier, memory.in_hand)
            conversation.briefing += memory.news
            self.workspace.others = memory.others
            if conversation.id == earlier:
                self._meter.counted = memory.counted
            self._journal.change(
                conversation=conversation.id, agent=session.agent, counted=self._meter.counted
            )
            if memory.agent != session.agent and agent.profile.limits:
                self._tell(" ".join(agent.profile.limits))
            if lacking := gaps.take(self._assignment.folder):
                self._tell(self._context.redact(lacking))
            agent.listeners[conversation.id] = self
            await checkpoint
        finally:
            checkpoint.cancel()
            self.opened.set()

    def _tell(self, text: str) -> None:
        self._outbox.emit(AgentNotice(text=text))
        self._context.pane.note(text)

    async def jobs(self) -> dict[Process, str]:
        """What the turns have left running, with each one's command."""
        found = await self._all_tools.jobs() if self._all_tools else {}
        return {job: headline(self._context.redact(line), _JOB_CHARACTERS) for job, line in found.items()}

    async def give_up_jobs(self) -> None:
        """Tell the thread now, and the agent with its next message, of the jobs that parking will stop."""
        if listed := "\n".join(list((await self.jobs()).values())[:JOBS_NAMED]):
            self._journal.change(news=(*self._journal.memory.news, f"{prompts.JOBS_STOPPED}\n{listed}"))
            self._tell(
                "The session is parking, which stops these background jobs before they have ended. "
                f"Reply to have the agent take them up again.\n{listed}"
            )

    def recap(self) -> str:
        running = [f"(running: {call.title})" for call in self._speech.open_calls.values()]
        now = "\n".join([self._speech.text, *running]).strip()
        return prompts.recap(chain(self._transcript, [Line(role="agent", text=now)] if now else []))

    @property
    def _given(self) -> str:
        return self._journal.memory.head or self._session.work.head

    async def prepare(self, message: InboxMessage) -> InboxMessage | None:
        """The message as the agent is to get it, or None if it deserves no turn."""
        if not (message.message.strip() or message.attachments or message.type in ("commit", COMPACT)):
            return None
        message, head = await self.workspace.catch_up(message, self._given)
        self._note_workspace(head)
        return None if await self.workspace.is_outdated(message) else message

    def _note_workspace(self, head: str) -> None:
        told = self._journal.memory.news
        news, self.workspace.news = [each for each in self.workspace.news if each not in told], []
        self.conversation.briefing += news
        self._journal.change(head=head, others=self.workspace.others, news=(*told, *news))

    def begin(self, message: InboxMessage) -> None:
        """Start a turn for the message. Once this returns, the message is safe in the journal."""
        redact = self._context.redact
        request = redact(without_conversation(message.message))
        excerpt = clip(request, EXCERPT_CHARACTERS)
        # No page shows a direct message to a conductor, and every laptop can read events.
        direct = self._session.conducts and message.origin and is_direct(message.origin)
        started = TurnStarted(
            message=message.id,
            sender=message.sender,
            excerpt=excerpt,
            text="" if direct or request == excerpt else fitted(request),
            files=() if direct else tuple(redact(file.name) for file in message.attachments),
            cause=message.type,
            origin=message.origin,
        )
        self._outbox.emit(started, in_hand=message)
        self._enter(message)
        self._context.pane.note(f"\n{message.sender}> {message.message}\n")

    async def finish(self) -> None:
        """Play the turn that has begun. If the agent is lost, the message stays in hand."""
        assert self._turn and self._turn.message
        acts = {"commit": self._commit, PUSH: self._clear, REVERT: self._revert, COMPACT: self._compact}
        if self._session.reads_only:
            acts |= dict.fromkeys(("commit", REVERT), self._refuse)
        act = acts.get(self._turn.message.type or "", self._prompt)
        await self._play(self._turn, partial(act, message=self._turn.message))

    async def follow(self) -> None:
        """Report a turn that the agent started by itself, as some do when a background command ends."""
        self._outbox.emit(TurnStarted(message="", sender="agent", cause="background"))
        await self._play(self._enter(None), self._until_quiet)

    async def interrupt(self, sender: str) -> Reply:
        if not (turn := self._turn):
            return Reply(text="Nothing was running.")
        turn.interrupted_by = turn.interrupted_by or sender
        turn.interrupted.set()
        return await asyncio.shield(turn.halted)

    def update(self, update: Update) -> None:
        kind = update.session_update
        self._meter.hear(update)
        self._modes.hear(self.conversation.id, update)
        if kind not in updates.SIGNS_OF_WORK:
            return
        is_open = update.tool_call_id in self._speech.open_calls
        if kind == "tool_call" or (kind == "tool_call_update" and is_open):
            self._show(self._speech.whole(update))
        elif kind == updates.AGENT_TEXT:
            self.live.text(update.text)
        elif kind == "plan":
            self.live.plan(entry.line for entry in update.entries)
        elif kind == "tool_call_update":
            # Late news of a call whose turn is over.
            return
        self._speech.hear(update)
        self._plan_files.hear(update)
        self._confinement.tools_run(bool(self._speech.open_calls))
        self._heard()

    def permission(self, call: PermissionCall, respond: Respond) -> None:
        if self._turn and (self._turn.interrupted.is_set() or self._turn.handed_over):
            respond(None)
            return
        self._heard()
        self.live.flush()
        wanted = with_command(self._speech.requested(call.tool_call), self._agent.profile.command_form)
        if self._turn and (plan := self._plan_in(call.tool_call)):
            # Never a yes, with which the agent would choose its next mode. Start brings a new turn.
            self._turn.handed_over = plan
            self._agent.cancel(self.conversation.id)
            respond(False)
            return
        noting = partial(self._respond, respond)
        if held := self.permissions.consider(wanted, noting, lasting=call.allows_only_always):
            self._held[respond] = held

    def _plan_in(self, call: ToolCall) -> str:
        """The plan that the request hands over, if it is one to leave the agent's own plan mode."""
        plan = self._plan_files.handed_over(self._speech.whole(call).but(content=call.content))
        if plan is None or self._session.post != "worker":
            return ""
        # While it plans first, a request that shows no plan is refused, and the answer will be the plan.
        return plan or ("" if self._session.planning else self._speech.text)

    def _respond(self, respond: Respond, allow: bool | None) -> None:
        if self._turn:
            self._turn.refused = allow is False
        respond(allow)

    def _heard(self) -> None:
        self.stirred.set()
        if (turn := self._turn) and turn.message and turn.prompted and not turn.delivered:
            turn.delivered = True
            self.conversation.briefing = []
            message = turn.message
            self._outbox.emit(Receipt(message=message.id, status="delivered", origin=message.origin), news=())

    def _show(self, call: ToolCall) -> None:
        # Some agents first announce a call with an empty input, under a placeholder title.
        described = call.raw_input != {} or call.status not in (None, "pending")
        if described and call.tool_call_id not in self._shown:
            self._shown.add(call.tool_call_id)
            self.live.tool(call.title or call.name or "A tool")

    def _enter(self, message: InboxMessage | None) -> _Turn:
        assert self._agent.process, "it has answered, so it was running when it was looked up"
        self._turn = _Turn(message, Tools(self._agent.process, self._agent.marker))
        self._all_tools = self._all_tools or Tools(self._agent.process, self._agent.marker)
        self._confinement.turn_began()
        self._uploads.shared.clear()
        self.live.begin(message.id if message else "")
        return self._turn

    async def _play(self, turn: _Turn, act: Callable[[_Turn], Awaitable[TurnEnded]]) -> None:
        with self._closing(turn):
            try:
                ended = await act(turn)
            except RpcError as error:
                if failures.is_signed_out(error):
                    raise self._agent.signed_out(error) from error
                said, full = clip(str(error), _SUMMARY_CHARACTERS), failures.is_context_full(error)
                ended = TurnEnded(outcome="failed", error=said, context_full=full)
            except Gone:
                if not turn.interrupted.is_set():
                    raise
                ended = TurnEnded()
            if turn.interrupted.is_set() and not (turn.message and turn.message.type == PUSH):
                ended = TurnEnded(outcome="interrupted", interrupted_by=turn.interrupted_by)
                turn.halted.set_result(await self._stop_tools(turn))
            else:
                await first(self._attach(turn), turn.interrupted.wait())
            if ended.error and turn.prompted:
                ended = ended.but(error=ended.error + self._confinement.hint)
            # A conductor may be answering a direct message, and a summary is shown to everyone.
            words = "" if self._session.conducts else self._readable(self._speech.closing_words)
            ended = self._with_plan(turn, ended.but(summary=clip(words, _SUMMARY_CHARACTERS)))
        parks = bool(ended.plan) and not self._session.planning
        if parks:
            await self.give_up_jobs()
        await self._end(turn, ended)
        if parks:
            # This worker has its usual rights, so it takes no further message.
            await forever()

    def _with_plan(self, turn: _Turn, ended: TurnEnded) -> TurnEnded:
        """The turn's end, with the plan that its own plan mode handed over or that it answered with."""
        answered = self._speech.text if self._session.planning and turn.prompted else ""
        if ended.outcome != "finished" or not (plan := self._readable(turn.handed_over or answered)):
            return ended
        if len(plan) > PLAN_CHARACTERS:
            size = f"The plan has {len(plan):,} characters, and the limit is {PLAN_CHARACTERS:,}."
            return ended.but(outcome="failed", error=f"{size} Ask for a shorter one.")
        turn.answer_is_plan = turn.handed_over in ("", self._speech.text)
        if not turn.answer_is_plan:
            self._transcript.add(Line(role="agent", text=turn.handed_over))
        return ended.but(plan=plan)

    async def _attach(self, turn: _Turn) -> None:
        turn.files, left_out = await self._uploads.of_answer(self._speech.text, self._speech.embedded)
        turn.note += left_out
        # An answer that took no tool does not wait for git.
        turn.committed = bool(self._shown) and await self.workspace.has_new_commits(self._given)

    def _readable(self, said: str) -> str:
        return self._context.redact(without_links(said, self._session.workspace) if "](" in said else said)

    @contextlib.contextmanager
    def _closing(self, turn: _Turn) -> Iterator[None]:
        """However the agent's part ends, what it said is reported and nobody is left waiting."""
        try:
            yield
        except asyncio.CancelledError:
            # The worker is stopping, and any answer would let the agent take its next step first.
            self.permissions.abandon()
            raise
        finally:
            self.live.flush()
            if self._agent.peer.gone.is_set():
                self.permissions.abandon()
            self.permissions.withdraw()
            self._held.clear()
            self._confinement.turn_ended()
            self.stirred.clear()
            said, self._speech, self._shown, self._turn = self._speech.text, Speech(), set(), None
            if not turn.halted.done():
                turn.halted.set_result(Reply(text="The turn had just ended."))
            if said:
                self._transcript.add(Line(role="agent", text=said))
            answer = "\n\n".join(
                filter(None, ("" if turn.answer_is_plan else self._readable(said), turn.note))
            )
            if answer or turn.files:
                self._outbox.emit(*_in_parts(answer, committed=turn.committed), *turn.files)

    async def _end(self, turn: _Turn, ended: TurnEnded) -> None:
        message = turn.message
        if self._session.reads_only:
            work = self._session.work
        else:
            work = await self.workspace.hand_over(self._given, self._journal.memory.cleared)
        ended = ended.but(message=message.id if message else "", work=work, usage=self._meter.take())
        events: list[WorkerEvent] = [ended.but(more_queued=await self.more_queued())]
        if message:
            failed = ended.outcome == "failed" or ended.no_answer
            events.append(
                Receipt(message=message.id, status="failed" if failed else "done", origin=message.origin)
            )
        if turn.prompted and (ended.context_full or ended.outcome == "finished"):
            self._journal.change(overflowed=message if ended.context_full else None)
        self._note_workspace(work.head)
        self._outbox.emit(*events, in_hand=None, counted=self._meter.counted)
        outcome = " ".join(filter(None, (f"[turn {ended.outcome}]", ended.error, work.push_error)))
        log.info("%s", outcome)
        self._context.pane.note(outcome)

    async def _refuse(self, turn: _Turn, message: InboxMessage) -> TurnEnded:
        return TurnEnded(outcome="failed", error="This session may only read, so nothing was committed.")

    async def _commit(self, turn: _Turn, message: InboxMessage) -> TurnEnded:
        making = committing.commit(self._git, self._assignment, self.permissions, message.message)
        try:
            # A hook can take long, and so can the person who is asked about it.
            await first(making, turn.interrupted.wait())
        except PinardError as error:
            return TurnEnded(outcome="failed", error=str(error))
        return TurnEnded()

    async def _clear(self, turn: _Turn, message: InboxMessage) -> TurnEnded:
        """Note the commits that a person has let go. The push itself follows, as it does every turn."""
        self._journal.change(cleared=(*self._journal.memory.cleared, *message.commit.split()))
        return TurnEnded()

    async def _revert(self, turn: _Turn, message: InboxMessage) -> TurnEnded:
        try:
            done = await self.workspace.revert(message)
        except PinardError as error:
            return TurnEnded(outcome="failed", error=str(error))
        return TurnEnded() if done else await self._prompt(turn, message)

    async def _compact(self, turn: _Turn, message: InboxMessage) -> TurnEnded:
        """Make room in the agent's context, and queue the turn that failed for the lack of it."""
        note = await first(self._make_room(turn), self._enforce(turn))
        if turn.interrupted.is_set():
            return TurnEnded()
        turn.note, memory = note, self._journal.memory
        if failed := memory.overflowed:
            text, cause = prompts.after_compacting(failed.message), failed.type and "resumed"
            # A person's words keep having no type, as a conductor acts with that person's role.
            again = failed.but(id=f"resume:{message.id}", message=text, type=cause)
            self._journal.change(overflowed=None, typed=(again, *memory.typed))
            turn.note += " The agent takes up its last message again."
        return TurnEnded()

    async def _make_room(self, turn: _Turn) -> str:
        """Compact by the agent's own command, or else start a new conversation. Returns which, for people."""
        conversation = self.conversation
        if command := await self._agent.command_among(_COMPACTING):
            try:
                result, _ = await self._agent.prompt_aside(conversation.id, command, _COMPACT_SECONDS)
                self._meter.add(result)
                if result.get("stopReason") not in _STOP_REASONS:
                    # A summary may have left them out.
                    if (rules := conversation.spoken_rules) and rules not in conversation.briefing:
                        conversation.briefing.insert(0, rules)
                    return "The conversation is compacted."
            except RpcError as error:
                if failures.is_signed_out(error):
                    raise
                log.warning("The agent could not compact its conversation: %s", error)
                self._agent.cancel(conversation.id)
        if not turn.interrupted.is_set():
            await conversation.start_afresh()
            conversation.briefing += self._journal.memory.news
            self._meter.counted = Usage()
            self._journal.change(conversation=conversation.id, counted=self._meter.counted)
        return "The agent is in a new conversation, with the task and the latest messages."

    async def _prompt(self, turn: _Turn, message: InboxMessage) -> TurnEnded:
        blocks = await first(
            blocks_of(message, self._context, images=self._agent.takes_images), turn.interrupted.wait()
        )
        if not isinstance(blocks, list):
            return TurnEnded()
        turn.prompted = True
        reason = await first(self._converse(turn, message, blocks), self._enforce(turn))
        self._heard()
        if turn.handed_over:
            return TurnEnded()
        if reason in _STOP_REASONS:
            # It is also the reason for one answer that is too long.
            full = reason == "max_tokens" and not self._meter.has_room
            return TurnEnded(outcome="failed", error=_STOP_REASONS[reason], context_full=full)
        if reason == "cancelled":
            return TurnEnded(outcome="interrupted")
        answered = self._speech.text or self._speech.embedded or self._uploads.shared
        return TurnEnded(no_answer=message.type is None and not answered)

    async def _converse(self, turn: _Turn, message: InboxMessage, blocks: list[Json]) -> str:
        """Prompt the agent, and return why it stopped."""
        prompt: Callable[[], Awaitable[Json]] = partial(self.conversation.prompt, message.id, blocks)
        for _ in range(_MOST_PROMPTS):
            turn.refused = False
            self._meter.add(result := await prompt())
            reason = str(result.get("stopReason", "end_turn"))
            if reason != "cancelled" or not turn.refused or turn.interrupted.is_set() or turn.handed_over:
                break
            prompt = self.conversation.go_on
        await self._meter.ask(self.conversation.id)
        return reason

    async def _until_quiet(self, turn: _Turn) -> TurnEnded:
        async def quiet() -> None:
            silence = 0
            while self.permissions.waiting or silence < (
                _QUIET_TOOL_SECONDS if self._speech.open_calls else 1
            ):
                self.stirred.clear()
                stirred = await first(self.stirred.wait(), asyncio.sleep(_QUIET_SECONDS, False))
                silence = 0 if stirred else silence + _QUIET_SECONDS

        await first(quiet(), self._cancel(turn), self._agent.peer.gone.wait())
        return TurnEnded()

    async def _cancel(self, turn: _Turn) -> None:
        await turn.interrupted.wait()
        await turn.tools.look()
        self._agent.cancel(self.conversation.id)
        self.permissions.withdraw()

    async def _enforce(self, turn: _Turn) -> str:
        """Carry out an interrupt, each step harsher than the last. It is cancelled once the prompt ends."""
        await self._cancel(turn)
        await asyncio.sleep(_CANCEL_SECONDS)
        await self._stop_tools(turn)
        await asyncio.sleep(_CANCEL_SECONDS)
        self._agent.peer.abandon("ignored an interrupt, so it was stopped")
        raise Gone(self._agent.peer.exit_reason)

    async def _stop_tools(self, turn: _Turn) -> Reply:
        try:
            if self._agent.peer.gone.is_set():
                await self._agent.stop()
                return Reply(text="Interrupted. The agent had to be stopped, and will be restarted.")
            await turn.tools.stop()
        except PinardError as error:
            return Reply(ok=False, text=str(error))
        return Reply(text="Interrupted. The turn and its commands have stopped.")


def _in_parts(text: str, *, committed: bool) -> list[Answer]:
    starts = range(0, len(text), EVENT_CHARACTERS)
    return [
        Answer(
            text=text[start : start + EVENT_CHARACTERS], part=number, parts=len(starts), committed=committed
        )
        for number, start in enumerate(starts, 1)
    ]
