"""What reaches a worker even during a turn: side questions, interrupts, the daemon's word and the pane."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from pinard_core.bus.client import decode
from pinard_core.bus.connection import Msg
from pinard_core.bus.panes import meaning
from pinard_core.model.errors import Refused
from pinard_core.model.messages import Btw, Control, Interrupt, Reply
from pinard_core.system.service import retry_forever
from pinard_core.worker.btw import SideQuestions
from pinard_core.worker.inbox import Inbox
from pinard_core.worker.session.context import Context
from pinard_core.worker.tools.questions import Questions
from pinard_core.worker.turns import Turns


class Channels:
    def __init__(
        self, context: Context, turns: Turns, side: SideQuestions, questions: Questions, inbox: Inbox
    ) -> None:
        self.park = asyncio.Event()
        self._bus = context.bus
        self._session = context.session
        self._pane = context.pane
        self._turns = turns
        self._side = side
        self._questions = questions
        self._inbox = inbox
        self._controls = self._bus.subjects.control(self._session.address)
        self._held = bool(self._session.holds)
        self._closed = False
        self._subscriptions = contextlib.AsyncExitStack()
        self._errands: set[asyncio.Task[None]] = set()

    async def open(self) -> None:
        for name, callback in (("btw", self._on_btw), ("interrupt", self._on_interrupt)):
            if not self._closed:
                subject = self._bus.subjects.agent(self._session.address, name)
                await self._subscriptions.enter_async_context(self._bus.connection.listen(subject, callback))

    async def close(self) -> None:
        """Stop listening, so that whoever asks hears that nobody is there."""
        self._closed = True
        await self._subscriptions.aclose()

    async def settled(self) -> None:
        while self._errands:
            await asyncio.wait(self._errands)

    async def obey(self) -> None:
        # A hold may have come while the worker was starting, and must be heard before any message is taken.
        while await retry_forever(partial(self._bus.connection.backlog, self._controls)):
            await self._obey_next()
        while True:
            self._inbox.set_held(self._held)
            await self._obey_next()

    async def _obey_next(self) -> None:
        envelope = await self._bus.connection.next(self._controls)
        control = decode(Control, envelope)
        if control and control.action == "answer" and control.message:
            # Whichever worker asked: a question outlives it.
            self._questions.hear(control.message)
        elif control and control.rewording:
            self._inbox.reword(control.rewording)
        elif control and control.launch == self._session.launch:
            self._carry_out(control)
        await self._bus.connection.acknowledge(envelope)

    def _carry_out(self, control: Control) -> None:
        match control.action:
            case "permission":
                self._answer(control)
            # The daemon cannot see what was typed in the pane, so it would not wake the session for it.
            case "park" if not self._inbox.withholds_typed:
                self.park.set()
            case "hold":
                self._held = True
                self._inbox.set_held(True)
                self._pane.note("[held: messages wait. `pinard status` says why]")
            case "release":
                self._held = False
                self._pane.note("[released]")

    def _answer(self, control: Control) -> None:
        permissions = self._turns.permissions
        if not control.timed_out:
            permissions.decide(control.request, control.allow)
        elif control.request in permissions.waiting:
            self._inbox.explain_time_out(control.request)
            permissions.expire(control.request)

    def on_typed(self, line: str) -> None:
        action, text = meaning(line)
        if self._closed:
            self._pane.note("Not sent: this worker has ended. Use `pinard send`.")
        elif action == "interrupt":
            self._start(self._interrupt("pane", self._show))
        elif action == "btw":
            self._start(self._side.answer(Btw(message=text, sender="pane", surface="pane"), self._show))
        else:
            try:
                self._inbox.type(line)
            except Refused as error:
                self._pane.note(f"Not sent: {error}")

    def _on_btw(self, request: Msg) -> None:
        if btw := decode(Btw, request):
            self._start(self._side.answer(btw, partial(self._reply, request)))
        else:
            self._reply(request, Reply(ok=False, text='A side question is JSON: {"message": "…"}.'))

    def _on_interrupt(self, request: Msg) -> None:
        # It stops the turn whatever its body is.
        sender = (decode(Interrupt, request) or Interrupt()).sender
        self._start(self._interrupt(sender, partial(self._reply, request)))

    async def _interrupt(self, sender: str, deliver: Callable[[Reply], None]) -> None:
        self._questions.release()
        deliver(await self._turns.interrupt(sender))

    def _reply(self, request: Msg, reply: Reply) -> None:
        if request.reply:
            self._start(self._bus.connection.announce(request.reply, reply.encode()))

    def _show(self, reply: Reply) -> None:
        self._pane.note(f"[{reply.text}]")

    def _start(self, errand: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(errand)
        self._errands.add(task)
        task.add_done_callback(self._errands.discard)
