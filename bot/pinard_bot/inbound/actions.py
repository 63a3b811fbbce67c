"""Carrying out a request. The verbs here start a session or speak to one, and `verbs/` has the others."""

import asyncio
import contextlib
from functools import partial
from weakref import WeakValueDictionary

from pinard_bot.inbound.talks import open_talk
from pinard_bot.inbound.verbs import HANDLERS
from pinard_bot.inbound.verbs.call import Call
from pinard_bot.model import cards
from pinard_bot.model.grammar import PASS_ON
from pinard_bot.model.platform import Command, File, Message, ReceiptStatus
from pinard_bot.model.vocabulary import usage
from pinard_bot.outbound.context import Context
from pinard_bot.outbound.outbox import retry
from pinard_bot.outbound.relay.roots import Roots
from pinard_core.bus.client import Pending
from pinard_core.bus.steering import Steering, btw_id
from pinard_core.client.request import issues_of
from pinard_core.features.conductors.model.consulting import OFF, regisseur
from pinard_core.model.cards import Card, Part
from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.events import BtwReply
from pinard_core.model.limits import check_attachment
from pinard_core.model.messages import Attachment
from pinard_core.model.names import pick
from pinard_core.model.sessions import Origin, Session, State
from pinard_core.system.service import retry_forever

_BTWS_REMEMBERED = 20


class Actions:
    def __init__(self, context: Context, roots: Roots) -> None:
        self._context = context
        self._roots = roots
        self._bus, self._view, self._poster = context.bus, context.view, context.poster
        self._sending: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()
        self._verbs = HANDLERS | {
            "spawn": self._spawn,
            "revert": _revert,
            "ask": self._send,
            "send": self._send,
            "btw": self._btw,
            "interrupt": self._interrupt,
            PASS_ON: self._pass_on,
        }

    async def perform(self, call: Call) -> None:
        if _files(call) and call.request.verb not in ("spawn", "send", "ask"):
            raise UsageError("Files can go only with a task or a message. Send them in a reply of their own.")
        try:
            await self._verbs.get(call.request.verb, Call.give)(call)
        except Pending as saved:
            call.say(str(saved))

    async def _spawn(self, call: Call) -> None:
        request, incoming, vignes = call.request, call.incoming, self._view.directory.vignes
        if not request.target:
            if not (isinstance(incoming, Command) and incoming.trigger):
                raise UsageError(f"Type: {usage('spawn')}\nProjects: {', '.join(vignes)}")
            await self._context.platform.open_spawn_form(incoming, vignes)
            return
        # Nothing is downloaded for a misspelt project. An issue's address is for the daemon to read.
        checked = _files(call) and "://" not in request.target
        vigne = pick("project", request.target, vignes) if checked else request.target
        spawn = call.command(vigne=vigne, attachments=await self._attachments(call), **issues_of(request))
        # The sessions of a batch share a channel, so the first one's trouble is that of all.
        session = (await call.give(spawn)).session
        self._context.tasks.schedule(("spawned", session), partial(self._warn_if_unseen, call, session))

    async def _warn_if_unseen(self, call: Call, session: str) -> None:
        if problem := await self._roots.refusal(session):
            text = f"{session} has started, but its thread cannot be opened yet. {problem}"
            call.tell(cards.said(text, "bad"))

    async def _send(self, call: Call) -> None:
        incoming = call.incoming
        origin = incoming.origin if isinstance(incoming, Message) else incoming.origin.but(message="")
        # Commands are handled side by side, but one person's messages to a session must keep their order.
        async with self._sending.setdefault((incoming.speaker.user, call.request.target), asyncio.Lock()):
            session = await retry_forever(partial(self._session, call))
            attachments = await self._attachments(call)
            if session.conducts and self._poster.limits.threads:
                await self._consult(call, session, attachments)
            else:
                await self._queue(call, session, call.request.text, incoming.id, origin, attachments)

    async def _consult(self, call: Call, conductor: Session, attachments: tuple[Attachment, ...]) -> None:
        if conductor.post == "regisseur" and (conductor.ended or conductor.ending):
            raise Refused(OFF)
        known = self._in_thread(call, conductor)
        thread, origin = await open_talk(call, conductor)
        try:
            await self._queue(call, conductor, call.request.text, call.incoming.id, origin, attachments)
        finally:
            # Only now, so that a quick reply cannot overtake the message that it follows.
            if not known:
                self._roots.opened(thread.id)

    async def _pass_on(self, call: Call) -> None:
        session, id = await self._session(call), call.request.option
        async with contextlib.aclosing(self._bus.events(session.address, follow=False)) as happenings:
            async for _, event, _ in happenings:
                if isinstance(event, BtwReply) and event.btw_id == id:
                    clicked = call.incoming.origin
                    origin = clicked.but(message="") if session.conducts else Origin(surface=clicked.surface)
                    # The id is the answer's, so that two people's clicks make one instruction.
                    if not await self._queue(call, session, cards.passed_on(event), f"pass:{id}", origin):
                        call.say("That was passed on already.")
                    return
        raise Refused("That answer is no longer kept. Reply with the instruction instead.")

    async def _queue(
        self,
        call: Call,
        session: Session,
        text: str,
        id: str,
        origin: Origin,
        attachments: tuple[Attachment, ...] = (),
    ) -> bool:
        send = partial(
            self._steering(call).send, session, text, id=id, origin=origin, attachments=attachments
        )
        # A message stays in the chat for all to see, so it waits for the bus. A command fails visibly.
        if not await (retry_forever(send) if origin.message else send()):
            return False
        self._poster.mark(origin, "queued")
        if session.ended or session.ending:
            call.tell(cards.kept_card(session))
        elif session.conducts and session.state is State.STUCK:
            call.tell(cards.stuck_card(session))
        elif session.conducts and self._poster.limits.threads:
            if not origin.message:
                call.say(f"Sent to {cards.title_of(session)}, which answers in the thread.")
        elif not (origin.message and self._in_thread(call, session)):
            call.say(f"Queued for {session.id}.")
        return True

    async def _btw(self, call: Call) -> None:
        session = await self._session(call)
        self._mark(call, "queued")
        if session.conducts and self._in_thread(call, session):
            await self._expect_btw(call)
        answer = await self._steering(call).btw(session, call.request.text, id=call.incoming.id)
        self._mark(call, "done")
        # The thread gets the answer from the worker's event, which outlasts a restart of ours.
        if not ((self._context.local and not session.conducts) or self._in_thread(call, session)):
            card = Card(
                parts=(Part(style="markdown", text=answer),), footer=f"A side answer from {session.id}"
            )
            call.tell(card)
        elif self._awaits_answer(call):
            call.say("The answer is in this thread.")

    async def _expect_btw(self, call: Call) -> None:
        if thread := self._context.notes.thread_at(call.incoming.origin):
            btws = (*thread.btws[1 - _BTWS_REMEMBERED :], btw_id(call.incoming.id))
            await self._context.notes.save(thread.but(btws=btws))

    def _is_busy_elsewhere(self, call: Call, session: Session) -> bool:
        turn, here = self._context.turns.get(session.id), self._context.notes.thread_at(call.incoming.origin)
        if not (turn and session.conducts and session.busy and here and here.session == session.id):
            return False
        return self._context.thread_for(session, turn.origin) != here

    async def _interrupt(self, call: Call) -> None:
        session = await self._session(call)
        if isinstance(call.incoming, Message) and self._is_busy_elsewhere(call, session):
            raise Refused(
                f"Nothing was stopped: {cards.title_of(session)} is busy outside this thread. "
                f"To stop that, type: /pinard interrupt {session.id}"
            )
        confirmed = await self._steering(call).interrupt(session, id=call.incoming.id)
        self._mark(call, "done")
        # The thread itself says when a turn was interrupted.
        if self._awaits_answer(call) or not (session.busy and self._in_thread(call, session)):
            call.say(confirmed)

    async def _session(self, call: Call) -> Session:
        if call.request.verb == "ask":
            return regisseur(self._view.live(Session).values())
        name = call.request.target
        return self._view.current(Session, name) or await self._view.session(name)

    async def _attachments(self, call: Call) -> tuple[Attachment, ...]:
        for file in _files(call):
            check_attachment(file.name, file.size)
        attachments = []
        for file in _files(call):
            data = await retry(partial(self._context.platform.download, file))
            attachments.append(
                await retry_forever(partial(self._bus.put_file, file.name, file.media_type, data))
            )
        return tuple(attachments)

    def _steering(self, call: Call) -> Steering:
        return Steering(self._bus, self._view, self._context.principal, call.actor)

    def _in_thread(self, call: Call, session: Session) -> bool:
        return self._context.notes.session_at(call.incoming.origin) == session.id

    def _awaits_answer(self, call: Call) -> bool:
        """A chat shows a slash command as unfinished until it is answered."""
        return isinstance(call.incoming, Command) and not self._context.local

    def _mark(self, call: Call, status: ReceiptStatus) -> None:
        if isinstance(call.incoming, Message):
            self._poster.mark(call.incoming.origin, status)


async def _revert(call: Call) -> None:
    # The revert gets a thread of its own, outside the one that has the button.
    await call.give(call.command(origin=call.incoming.origin.but(thread="", message="")))


def _files(call: Call) -> tuple[File, ...]:
    return call.incoming.files if isinstance(call.incoming, Message) else ()
