"""The session's conversation with its agent: opening it, finding it again after a crash, and prompting it."""

import logging
from collections.abc import Iterable
from typing import Any

from pinard_core.agent_side.bridges.wire import AUTH_REQUIRED, text_block
from pinard_core.model.messages import InboxMessage
from pinard_core.worker.acp.agent import Agent, Respond
from pinard_core.worker.acp.launch import laid_over
from pinard_core.worker.acp.modes import PLAN_MODE
from pinard_core.worker.acp.rpc import Json, RpcError
from pinard_core.worker.acp.transcript import Line, Transcript
from pinard_core.worker.acp.updates import USER_TEXT, PermissionCall, Update
from pinard_core.worker.session import prompts
from pinard_core.worker.session.assignment import Assignment

log = logging.getLogger(__name__)

_REFUSED = "That action was denied, and was not carried out. Go on without it, or say what you needed."
# With each message and not in the rules, which some agents keep for as long as the conversation lasts.
_PLAN_FIRST = (
    "Plan first. Until a person presses Start on your plan, you can only read and search: edits, tests and "
    "other commands are refused. Look at what you need, then end your turn with the whole plan, in Markdown: "
    "what you will change and where, how you will check it, and any risk or open choice. Keep it short. Your "
    "answer is shown as the plan and replaces any earlier one, so give all of it each time, also after a "
    "question. No reply starts the work: only Start does, and you will be told."
)
_ESCALATE = (
    "Your own sandbox cannot start within Pinard's, so run every command with escalated permissions. Plain "
    "reading commands, such as `cat`, `rg` and `git diff`, are then allowed at once."
)


class Replay:
    """The user's side of the history that an agent replays. A message may come whole, or in chunks."""

    def __init__(self) -> None:
        self._runs: list[list[str]] = []
        self._within = False

    def update(self, update: Update) -> None:
        if update.session_update == USER_TEXT:
            if not self._within:
                self._runs.append([])
            self._runs[-1].append(update.text)
        self._within = update.session_update == USER_TEXT

    def permission(self, call: PermissionCall, respond: Respond) -> None:
        respond(None)

    @property
    def empty(self) -> bool:
        return not self._runs

    def count(self, text: str) -> int:
        return sum(_ending(run, text) or _ending(["".join(run)], text) for run in self._runs)


def _ending(texts: Iterable[str], text: str) -> int:
    # A person's words are the last block of their prompt, and agents may join the blocks or trim them.
    return sum(each.rstrip().endswith(text.strip()) for each in texts)


def _mode(assignment: Assignment) -> str:
    """The mode to open the conversation in, or "" for the one in which the agent asks."""
    # Its own plan mode is then all that holds it, so a restart must not end that.
    if assignment.job.session.planning and assignment.profile.edits_unasked and not assignment.sandbox:
        return PLAN_MODE
    # This turns the agent's own sandbox off, where Pinard has one and allows everything anyway.
    return assignment.profile.open_mode if assignment.confined and assignment.allows_anything else ""


def _reminders(assignment: Assignment) -> list[str]:
    """What an agent that may only read is told with each message."""
    session = assignment.job.session
    nested = session.reads_only and assignment.sandbox and assignment.profile.open_mode
    return [*([_PLAN_FIRST] if session.planning else []), *([_ESCALATE] if nested else [])]


class Conversation:
    def __init__(self, agent: Agent, assignment: Assignment, transcript: Transcript) -> None:
        job = assignment.job
        self.id = ""
        # What the agent has yet to be told, before its next message.
        self.briefing: list[str] = []
        self.rules = prompts.system_prompt(assignment)
        self._agent = agent
        self._job = job
        self._mode = _mode(assignment)
        self._reminders = _reminders(assignment)
        self._transcript = transcript
        self._replay = Replay()

    @property
    def spoken_rules(self) -> str:
        """The rules, for an agent that can be given them only in a message."""
        profile = self._agent.profile
        placed = profile.takes_system_prompt or profile.system_prompt_meta or profile.reads_rules_file
        return "" if placed else self.rules

    async def open(self, earlier: str, in_hand: InboxMessage | None, *, short: bool = False) -> None:
        profile, rules = self._agent.profile, self.rules
        extras: Json = {"mcpServers": self._agent.mcp_servers if profile.takes_mcp else []}
        if profile.takes_system_prompt:
            extras["systemPrompt"] = {"mode": "append", "content": [text_block(rules)]}
        placed: Any = rules if profile.system_prompt_meta else {}
        for key in reversed(profile.system_prompt_meta):
            placed = {key: placed}
        if meta := laid_over(profile.asking_meta, placed):
            extras["_meta"] = meta
        # Only a load replays the history, which shows whether the message in hand had arrived.
        verb = next(filter(self._agent.can, ("load", "resume")), "")
        if not (earlier and verb and await self._load(verb, earlier, extras)):
            self._replay = Replay()
            self.id = await self._agent.open("new", self._job.session.workspace, self._mode, **extras)
        elif verb == "resume" and any(line.conversation == earlier for line in self._transcript):
            self.briefing = [prompts.PERHAPS_REPEATED] if in_hand else []
            return
        if self._replay.empty:
            past = (line for line in self._transcript if not in_hand or line.message != in_hand.id)
            self.briefing = [text for text in (self.spoken_rules, prompts.recap(past, short=short)) if text]

    async def start_afresh(self) -> None:
        """Go on in a new conversation, which gets a short account of this one."""
        old, listeners = self.id, self._agent.listeners
        await self.open("", None, short=True)
        self.briefing.append(prompts.FRESH_START)
        listeners[self.id] = listeners.pop(old)

    async def _load(self, verb: str, earlier: str, extras: Json) -> bool:
        self._agent.listeners[earlier] = self._replay
        try:
            self.id = await self._agent.open(
                verb, self._job.session.workspace, self._mode, sessionId=earlier, **extras
            )
        except RpcError as error:
            if error.code == AUTH_REQUIRED:
                raise
            log.warning("The agent could not load its conversation (%s), so it gets the transcript.", error)
        finally:
            del self._agent.listeners[earlier]
        return bool(self.id)

    async def prompt(self, message: str, blocks: list[Json]) -> Json:
        """Give the agent a message, or have it go on with one that it had before a crash."""
        if self._holds(message, blocks[-1]["text"]):
            blocks = [text_block(prompts.CONTINUE)]
        self._transcript.add(
            Line(role="user", text=blocks[-1]["text"], conversation=self.id, message=message)
        )
        told = (*self.briefing, *self._reminders)
        return await self._agent.prompt(self.id, [*map(text_block, told), *blocks])

    async def go_on(self) -> Json:
        """Prompt an agent that took a refused permission for the end of its turn."""
        return await self._agent.prompt(self.id, [text_block(_REFUSED)])

    def _holds(self, message: str, text: str) -> bool:
        replay, self._replay = self._replay, Replay()
        if not (replayed := replay.count(text)):
            return False
        sent = [line for line in self._transcript if line.role == "user" and line.conversation == self.id]
        # The same words may have been sent before, as another message.
        others = _ending((line.text for line in sent if line.message != message), text)
        return any(line.message == message for line in sent) and replayed > others
