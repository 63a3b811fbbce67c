"""Side questions, each answered in a conversation of its own that can change nothing."""

import asyncio
import contextlib
import logging
import secrets
import tempfile
from collections.abc import Callable

from pinard_core.agent_side.bridges.wire import text_block
from pinard_core.model.errors import PinardError
from pinard_core.model.events import BtwReply
from pinard_core.model.limits import EVENT_CHARACTERS
from pinard_core.model.messages import Btw, Reply
from pinard_core.model.text import clip, without_conversation
from pinard_core.worker.acp.agent import Agent, Aside
from pinard_core.worker.acp.rpc import RpcError
from pinard_core.worker.acp.updates import Update
from pinard_core.worker.meter import Meter
from pinard_core.worker.session import prompts
from pinard_core.worker.session.context import Context
from pinard_core.worker.session.outbox import fitted
from pinard_core.worker.turns import Turns

log = logging.getLogger(__name__)

AT_ONCE = 10
# Less than the asker waits, so that they hear why.
_SECONDS = 170
# Of the chat that was quoted after a question.
_QUOTED_CHARACTERS = 2000
_REMEMBERED = 20


class _MeteredAside(Aside):
    def __init__(self, meter: Meter) -> None:
        super().__init__()
        self._meter = meter

    def update(self, update: Update) -> None:
        super().update(update)
        self._meter.hear(update)


class SideQuestions:
    def __init__(self, context: Context, agent: Agent, turns: Turns) -> None:
        self._context = context
        self._agent = agent
        self._turns = turns
        self._replies: dict[str, asyncio.Future[Reply]] = {}
        self._open = 0

    async def answer(self, btw: Btw, deliver: Callable[[Reply], None]) -> None:
        """Deliver the agent's reply, and only then tidy its conversation away. A repeat gets the same."""
        id = btw.btw_id or secrets.token_hex(4)
        if id in self._replies:
            deliver(await asyncio.shield(self._replies[id]))
            return
        self._replies = dict(list(self._replies.items())[-_REMEMBERED:])
        self._replies[id] = settled = asyncio.get_running_loop().create_future()
        async with contextlib.AsyncExitStack() as tidying:
            meter = Meter(self._agent)
            reply = await self._reply(btw.message, tidying, meter)
            redact = self._context.redact
            reply = reply.but(text=clip(redact(reply.text), EVENT_CHARACTERS))
            asked = redact(btw.message)
            question = fitted(clip(asked, len(without_conversation(asked)) + _QUOTED_CHARACTERS), reply.text)
            event = BtwReply(btw_id=id, question=question, response=reply.text, ok=reply.ok)
            self._context.outbox.emit(event.but(sender=btw.sender, surface=btw.surface, usage=meter.take()))
            settled.set_result(reply)
            deliver(reply)

    async def _reply(self, question: str, tidying: contextlib.AsyncExitStack, meter: Meter) -> Reply:
        if self._open >= AT_ONCE:
            return Reply(ok=False, text=f"The limit is {AT_ONCE} side questions at once. Ask again shortly.")
        self._open += 1
        try:
            async with asyncio.timeout(_SECONDS):
                return Reply(text=await self._ask(question, tidying, meter) or "The agent said nothing.")
        except TimeoutError:
            return Reply(ok=False, text=f"The agent did not answer the side question within {_SECONDS} s.")
        except PinardError as error:
            return Reply(ok=False, text=f"The side question was not answered: {error}")
        finally:
            self._open -= 1

    async def _ask(self, question: str, tidying: contextlib.AsyncExitStack, meter: Meter) -> str:
        await self._turns.opened.wait()
        agent = self._agent
        cwd = self._context.session.workspace
        if not (agent.profile.fork_meta or agent.profile.fork_mode):
            empty = tempfile.TemporaryDirectory(
                prefix="pinard-btw-", dir=agent.shared, ignore_cleanup_errors=True
            )
            cwd = tidying.enter_context(empty)
        conversation, context = await self._branch(cwd)
        if conversation in agent.listeners:
            raise RpcError("the agent holds only one conversation at a time. Send it a message instead.")
        tidying.push_async_callback(agent.discard, conversation)
        # A conversation that must be told its context is no fork.
        own_cost = context or agent.profile.counts_fork_cost
        # Only now, because some agents replay the history into a fork.
        agent.listeners[conversation] = aside = _MeteredAside(meter) if own_cost else Aside()
        texts = filter(None, (context, prompts.SIDE_QUESTION, question))
        try:
            meter.add(await agent.prompt(conversation, [*map(text_block, texts)]))
        except asyncio.CancelledError:
            agent.cancel(conversation)
            raise
        await meter.ask(conversation)
        return aside.text

    async def _branch(self, cwd: str) -> tuple[str, str]:
        """A new conversation, and what it must be told to know as much as the real one."""
        agent, profile = self._agent, self._agent.profile
        extras = {"_meta": profile.fork_meta} if profile.fork_meta else {}
        if profile.may_fork and agent.can("fork"):
            try:
                real = self._turns.conversation.id
                return await agent.open("fork", cwd, profile.fork_mode, sessionId=real, **extras), ""
            except RpcError as error:
                log.info("The agent could not fork (%s), so it gets the transcript.", error)
        return await agent.open("new", cwd, profile.fork_mode, **extras), self._turns.recap()
