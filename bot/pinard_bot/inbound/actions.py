"""Doing what was asked: from the view, straight to a worker, or through the daemon."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from functools import partial
from weakref import WeakValueDictionary

from pinard_bot.inbound.talks import open_talk
from pinard_bot.inbound.verbs import HANDLERS, people, schedules
from pinard_bot.inbound.verbs.call import Call, carry_out
from pinard_bot.model import cards
from pinard_bot.model.grammar import PASS_ON
from pinard_bot.model.platform import Command, File, Message, ReceiptStatus
from pinard_bot.model.queue_cards import whole_or_inert
from pinard_bot.model.vocabulary import usage
from pinard_bot.outbound.context import Context
from pinard_bot.outbound.outbox import retry
from pinard_bot.outbound.relay.roots import Roots
from pinard_core.bus.client import Pending
from pinard_core.bus.steering import Steering, btw_id
from pinard_core.features.conductors.model.consulting import OFF, regisseur
from pinard_core.features.freeze.model import Freeze
from pinard_core.features.schedules.model import ScheduleState
from pinard_core.model import commands
from pinard_core.model.asks import Ask, ask_card
from pinard_core.model.cards import Card, Part
from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.events import BtwReply
from pinard_core.model.limits import check_attachment
from pinard_core.model.messages import Attachment
from pinard_core.model.names import pick
from pinard_core.model.sessions import Origin, Session, State, workers_in
from pinard_core.model.text import plural
from pinard_core.system.service import retry_forever

_SESSION_COMMANDS = {kind.verb: kind for kind in (commands.Kill, commands.Restore, commands.Commit)}
# Slack lets a command be answered five times.
_MOST_ASKS = 4
_BTWS_REMEMBERED = 20


class Actions:
    def __init__(self, context: Context, roots: Roots) -> None:
        self._context = context
        self._roots = roots
        self._bus, self._view, self._poster = context.bus, context.view, context.poster
        self._sending: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()
        self._verbs: dict[str, Callable[[Call], Awaitable[None]]] = {
            "status": self._status,
            "asks": self._asks,
            "schedules": self._schedules,
            "schedule": self._schedule,
            "people": self._people,
            "person": self._administer,
            "bind": self._administer,
            "claim": self._administer,
            "spawn": self._spawn,
            "handoff": self._handoff,
            "decide": self._decide,
            "ask": self._send,
            "send": self._send,
            "btw": self._btw,
            "interrupt": self._interrupt,
            PASS_ON: self._pass_on,
        } | dict.fromkeys(_SESSION_COMMANDS, self._session_command)
        self._verbs |= {verb: partial(handler, context) for verb, handler in HANDLERS.items()}

    async def perform(self, call: Call) -> None:
        if _files(call) and call.request.verb not in ("spawn", "send", "ask"):
            raise UsageError("Files can go only with a task or a message. Send them in a reply of their own.")
        try:
            await self._verbs[call.request.verb](call)
        except Pending as saved:
            self._say(call, str(saved))

    async def _status(self, call: Call) -> None:
        problems = [text for health in await self._bus.health() for text in health.problems.values()]
        freezes = [freeze.sentence for freeze in self._view.live(Freeze).values()]
        workers = workers_in(self._view.live(Session)).values()
        sessions = [session.but(task=self._poster.redact(session.task)) for session in workers]
        card = cards.status_card(sessions, len(self._view.live(Ask)), problems, freezes)
        self._poster.tell(call.incoming, card)

    async def _asks(self, call: Call) -> None:
        uncovered = (ask for ask in self._view.live(Ask).values() if not ask.covered_by)
        asks = sorted(uncovered, key=lambda ask: ask.created_at)
        shown = asks if self._context.local else asks[:_MOST_ASKS]
        limit = self._poster.limits.card_characters
        answers = [whole_or_inert(ask_card(ask), self._poster.redact, limit) for ask in shown]
        if more := len(asks) - len(shown):
            answers.append(cards.said(f"And {plural(more, 'more ask')}. Answer these, then type asks again."))
        self._poster.tell(call.incoming, *answers or [cards.said("Nothing is waiting for a person.")])

    async def _schedules(self, call: Call) -> None:
        self._poster.tell(call.incoming, schedules.schedules_card(self._view.live(ScheduleState).values()))

    async def _schedule(self, call: Call) -> None:
        await self._command(call, schedules.command_of(call.request, call.incoming.id, call.incoming.speaker))

    async def _people(self, call: Call) -> None:
        self._poster.tell(call.incoming, people.people_card(self._view.directory))

    async def _administer(self, call: Call) -> None:
        result = await self._bus.command(
            self._context.principal, people.command_of(call.request, call.incoming)
        )
        # Whoever reads the answer may act on it at once, so our copy of the roles must be as new.
        await self._view.catch_up()
        self._say(call, result.text)

    async def _spawn(self, call: Call) -> None:
        request, incoming, vignes = call.request, call.incoming, self._view.directory.vignes
        if not request.target:
            if not (isinstance(incoming, Command) and incoming.trigger):
                raise UsageError(f"Type: {usage('spawn')}\nProjects: {', '.join(vignes)}")
            await self._context.platform.open_spawn_form(incoming, vignes)
            return
        # Nothing is downloaded for a misspelt project. An issue's address is for the daemon to read.
        checked = _files(call) and "://" not in request.target
        spawn = commands.Spawn(
            id=incoming.id,
            speaker=incoming.speaker,
            vigne=pick("project", request.target, vignes) if checked else request.target,
            task=request.text,
            agent=request.agent,
            model=request.model,
            parcelle=request.parcelle,
            after=request.after,
            origin=incoming.origin,
            attachments=await self._attachments(call),
        )
        # The sessions of a batch share a channel, so the first one's trouble is that of all.
        session = (await self._command(call, spawn)).session
        self._context.tasks.schedule(("spawned", session), partial(self._warn_if_unseen, call, session))

    async def _warn_if_unseen(self, call: Call, session: str) -> None:
        if problem := await self._roots.refusal(session):
            text = f"{session} has started, but its thread cannot be opened yet. {problem}"
            self._poster.tell(call.incoming, cards.said(text, "bad"))

    async def _handoff(self, call: Call) -> None:
        request, incoming = call.request, call.incoming
        handoff = commands.Handoff(
            id=incoming.id,
            speaker=incoming.speaker,
            session=request.target,
            agent=request.agent,
            model=request.model,
            text=request.text,
        )
        await self._command(call, handoff)

    async def _decide(self, call: Call) -> None:
        request, incoming = call.request, call.incoming
        decide = commands.Decide(
            id=incoming.id,
            speaker=incoming.speaker,
            ask=request.target,
            option=request.option,
            text=request.text,
        )
        await self._command(call, decide)

    async def _session_command(self, call: Call) -> None:
        kind, incoming = _SESSION_COMMANDS[call.request.verb], call.incoming
        await self._command(call, kind(id=incoming.id, speaker=incoming.speaker, session=call.request.target))

    async def _command(self, call: Call, command: commands.Command) -> commands.Result:
        return await carry_out(self._context, call, command)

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
        thread, origin = await open_talk(self._context, call, conductor)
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
                        self._say(call, "That was passed on already.")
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
            self._poster.tell(call.incoming, cards.kept_card(session))
        elif session.conducts and session.state is State.STUCK:
            self._poster.tell(call.incoming, cards.stuck_card(session))
        elif session.conducts and self._poster.limits.threads:
            if not origin.message:
                self._say(call, f"Sent to {cards.title_of(session)}, which answers in the thread.")
        elif not (origin.message and self._in_thread(call, session)):
            self._say(call, f"Queued for {session.id}.")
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
            self._poster.tell(call.incoming, card)
        elif self._awaits_answer(call):
            self._say(call, "The answer is in this thread.")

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
            self._say(call, confirmed)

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

    def _say(self, call: Call, text: str) -> None:
        self._poster.tell(call.incoming, cards.said(text))


def _files(call: Call) -> tuple[File, ...]:
    return call.incoming.files if isinstance(call.incoming, Message) else ()
