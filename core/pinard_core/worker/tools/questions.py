"""The agent's questions. An answer reaches it once: by the call that waits for it, or else as a message."""

import asyncio
import secrets

from pinard_core.agent_side.tools import OPEN_QUESTIONS, WAIT_SECONDS, Question
from pinard_core.model.commands import Result
from pinard_core.model.errors import Refused
from pinard_core.model.events import QuestionAsked
from pinard_core.model.messages import InboxMessage
from pinard_core.model.names import digest
from pinard_core.model.text import headline
from pinard_core.system.service import first
from pinard_core.worker.session import prompts
from pinard_core.worker.session.context import Context
from pinard_core.worker.tools.tool_socket import Caller


class _Waiter:
    def __init__(self) -> None:
        self.released = False
        self.woken = asyncio.Event()
        self.done = asyncio.Event()


class Questions:
    def __init__(self, context: Context) -> None:
        self._context = context
        # By the id that the answer will have: that answer, from its arrival until the agent is given it.
        self._open: dict[str, InboxMessage | None] = dict.fromkeys(context.session.questions)
        self._waiters: dict[str, _Waiter] = {}

    async def ask(self, question: Question, caller: Caller) -> None:
        id = self._pose(question)
        if id in self._waiters:
            await caller.answer(Result(text=prompts.ANSWER_LATER))
            return
        waiter = self._waiters[id] = _Waiter()
        try:
            if question.wait and not self._open[id]:
                await first(waiter.woken.wait(), caller.gone(), asyncio.sleep(WAIT_SECONDS))
            if waiter.released or not (answer := self._open[id]):
                await caller.answer(Result(text=prompts.ANSWER_LATER))
            elif await caller.answer(Result(text=answer.message)):
                del self._open[id]
                self._context.journal.memory = self._context.journal.memory.after_taking(answer)
                self._context.journal.save()
                self._context.pane.note(answer.message)
        finally:
            del self._waiters[id]
            waiter.done.set()

    def hear(self, answer: InboxMessage) -> None:
        if answer.id in self._open:
            self._open[answer.id] = answer
        if waiter := self._waiters.get(answer.id):
            waiter.woken.set()

    async def settle(self, answer: InboxMessage) -> None:
        """The inbox has reached an answer. A call that still waits goes first, and none can after this."""
        while waiter := self._waiters.get(answer.id):
            self.hear(answer)
            await waiter.done.wait()
        self._open.pop(answer.id, None)

    def release(self) -> None:
        """The turn is over, and the agent may have dropped its calls without a word."""
        for waiter in self._waiters.values():
            waiter.released = True
            waiter.woken.set()

    def _pose(self, question: Question) -> str:
        """Put the question to people, and return its id. A repeat of an open one makes no second ask."""
        stem = f"answer:{digest(repr((question.question, question.choices)), 16)}:"
        if same := next((id for id in self._open if id.startswith(stem)), None):
            return same
        if sum(answer is None for answer in self._open.values()) >= OPEN_QUESTIONS:
            raise Refused(f"{OPEN_QUESTIONS} questions are waiting, which is the limit. End your turn.")
        self._open[id := stem + secrets.token_hex(4)] = None
        asked = QuestionAsked(request=id, question=question.question, choices=question.choices)
        self._context.outbox.emit(asked)
        self._context.pane.note(f"Waiting for an answer: {headline(question.question)} (see `pinard asks`)")
        return id
