"""Carrying out a request. The verbs here start a session or speak to one, and `verbs/` has the others."""

import asyncio
import contextlib
from functools import partial
from weakref import WeakValueDictionary

from pinard_bot.inbound import watching
from pinard_bot.inbound.gathering import Gathered, History, before, gather, read_thread
from pinard_bot.inbound.starting import Starter, offer, say_left_out
from pinard_bot.inbound.talks import open_talk
from pinard_bot.inbound.verbs import HANDLERS
from pinard_bot.inbound.verbs.call import Call, in_chat
from pinard_bot.model import cards
from pinard_bot.model.conversation import has_material
from pinard_bot.model.grammar import CONFIRMED, PASS_ON
from pinard_bot.model.platform import Click, Command, Message, ReceiptStatus, Shortcut, Stop
from pinard_bot.model.vocabulary import usage
from pinard_bot.outbound.chat_state import Thread
from pinard_bot.outbound.context import Context
from pinard_bot.outbound.relay.roots import Roots
from pinard_core.bus.client import Pending
from pinard_core.bus.steering import Steering, btw_id
from pinard_core.features.conductors.model.consulting import OFF, regisseur
from pinard_core.model.asks import Ask
from pinard_core.model.cards import Button, Card, Part
from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.events import BtwReply
from pinard_core.model.messages import Attachment
from pinard_core.model.privacy import require_sight
from pinard_core.model.roles import Role
from pinard_core.model.sessions import Origin, Session, State
from pinard_core.model.text import headline
from pinard_core.system.service import retry_forever

_BTWS_REMEMBERED = 20
_SHOWN_IN_THE_THREAD = ("commit", "compact", "handoff", "kill", "restore")


class Actions:
    def __init__(self, context: Context, roots: Roots) -> None:
        self._context = context
        self._roots = roots
        self._starter = Starter(context, roots)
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
            **watching.HANDLERS,
        }

    async def perform(self, call: Call) -> None:
        if call.message and call.message.files and call.request.verb not in ("spawn", "send", "ask"):
            raise UsageError("Files can go only with a task or a message. Send them in a reply of their own.")
        try:
            if _needs_confirming(call):
                await self._ask_before_killing(call)
            else:
                await self._verbs.get(call.request.verb, _give)(call)
        except Pending as saved:
            call.say(str(saved))

    async def offer_task(self, call: Call) -> Button:
        """A button that starts the call's task, which was not understood as a command."""
        draft = await self._starter.draft(call)
        # The daemon may have refused a command under the arrival's own id.
        draft = draft.but(spawn=draft.spawn.but(id=f"{draft.spawn.id}:task"))
        return Button(label="Start it as a task", action=await offer(self._context, draft))

    async def _ask_before_killing(self, call: Call) -> None:
        assert isinstance(call.incoming, Click)
        button = Button(label="Kill it", action=call.incoming.action + CONFIRMED, tone="bad")
        named = call.request.target
        if call.request.verb != "kill":
            ask = await self._view.get(Ask, named)
            named = ask.session if ask else ""
        session = await self._view.get(Session, named) if named else None
        question = f"Kill {self._title(session) if session else 'the session'}? Its work is saved first."
        call.tell(cards.said(question, "attention").but(buttons=(button,)))

    async def _spawn(self, call: Call) -> None:
        request, incoming, vignes = call.request, call.incoming, self._view.directory.vignes
        told = request.target or request.text or "offer" in request.values
        if told or isinstance(incoming, Shortcut) or (call.message and has_material(call.message)):
            await self._starter.start(call)
        elif isinstance(incoming, Command) and incoming.trigger:
            await self._context.platform.open_spawn_form(incoming, vignes)
        else:
            raise UsageError(f"Type: {usage('spawn')}\nProjects: {', '.join(vignes)}")

    async def _send(self, call: Call) -> None:
        incoming = call.incoming
        origin = incoming.origin if isinstance(incoming, Message) else incoming.origin.but(message="")
        # Commands are handled side by side, but one person's messages to a session must keep their order.
        async with self._sending.setdefault((incoming.speaker.user, call.request.target), asyncio.Lock()):
            session = await retry_forever(partial(self._session, call))
            gathered = await self._gather(call, session)
            text = _followed_by(call.request.text, gathered)
            if session.conducts and self._poster.limits.threads:
                await self._consult(call, session, text, gathered.attachments)
            else:
                await self._queue(call, session, text, incoming.id, origin, gathered.attachments)
            if isinstance(incoming, Message) and (thread := self._joined(call, session)):
                await self._context.notes.save(thread.but(brought=incoming.origin.message))
            say_left_out(call, session.id, gathered.left_out)

    async def _gather(self, call: Call, session: Session, *, files: bool = True) -> Gathered:
        """What goes with a message: in a joined thread, that includes the replies since the last one."""
        if not (message := call.message):
            return Gathered()
        history, chosen = History(), isinstance(call.incoming, Shortcut)
        if not chosen and (thread := self._joined(call, session)):
            since = thread.brought or session.origin.message
            history = before(message, await read_thread(self._context, message, since))
            history = history._replace(messages=[each for each in history.messages if self._is_news(each)])
        here = self._context.thread_begun_at(message.origin)
        # A conductor answers where it is asked. Only a private session is shown in one place alone.
        stays = session.conducts or bool(session.private and here and here.id == session.id)
        speaker = call.incoming.speaker
        return await gather(self._context, speaker, message, history, chosen=chosen, files=files, stays=stays)

    def _is_news(self, message: Message) -> bool:
        """Whether it is neither our own, nor a command that was carried out when it came."""
        commanded = message.mentioned and self._context.identify(message.speaker).may(Role.OPERATOR)
        return not (message.own or commanded)

    def _joined(self, call: Call, session: Session) -> Thread | None:
        thread = self._context.notes.thread_at(call.incoming.origin)
        return thread if thread and (thread.id, thread.threading) == (session.id, "joined") else None

    async def _consult(
        self, call: Call, conductor: Session, text: str, attachments: tuple[Attachment, ...]
    ) -> None:
        if conductor.post == "regisseur" and (conductor.ended or conductor.ending):
            raise Refused(OFF)
        known = self._in_thread(call, conductor)
        thread, origin = await open_talk(call, conductor)
        try:
            await self._queue(call, conductor, text, call.incoming.id, origin, attachments)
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
        self._context.queued(session.id, id)
        if session.ended or session.ending:
            call.tell(cards.kept_card(session))
        elif session.conducts and session.state is State.STUCK:
            call.tell(cards.stuck_card(session))
        elif session.conducts and in_chat(self._context):
            call.done()
        elif session.conducts and self._poster.limits.threads:
            if not origin.message:
                call.say(f"Sent to {cards.title_of(session)}, which answers in the thread.")
        elif not origin.message:
            call.say(f"Queued for {self._title(session)}.")
        return True

    async def _btw(self, call: Call) -> None:
        session = await self._session(call)
        self._mark(call, "queued")
        if session.conducts and self._in_thread(call, session):
            await self._expect_btw(call)
        question = call.request.text
        if question.strip():
            question = _followed_by(question, await self._gather(call, session, files=False))
        answer = await self._steering(call).btw(session, question, id=call.incoming.id)
        self._mark(call, "done")
        # The thread gets the answer from the worker's event, which outlasts a restart of ours.
        if not ((self._context.local and not session.conducts) or self._in_thread(call, session)):
            card = Card(
                parts=(Part(style="markdown", text=answer),),
                footer=f"A side answer from {self._title(session)}",
            )
            call.tell(card)
        else:
            call.done()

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
        if isinstance(call.incoming, Message | Stop) and self._is_busy_elsewhere(call, session):
            raise Refused(
                f"Nothing was stopped: {cards.title_of(session)} is busy outside this thread. "
                f"To stop that, type: /pinard interrupt {session.id}"
            )
        confirmed = await self._steering(call).interrupt(session, id=call.incoming.id)
        self._mark(call, "done")
        # The thread itself says when a turn was interrupted.
        shown = session.busy and (call.from_card or self._in_thread(call, session))
        if shown or isinstance(call.incoming, Stop):
            call.done()
        else:
            call.say(confirmed)

    async def _session(self, call: Call) -> Session:
        if call.request.verb == "ask":
            return regisseur(self._view.live(Session).values())
        name = call.request.target
        session = self._view.current(Session, name) or await self._view.session(name)
        return require_sight(self._view, call.actor, session, call.incoming.origin)

    def _title(self, session: Session) -> str:
        if session.conducts:
            return cards.title_of(session)
        return f"“{headline(self._poster.redact(session.subject or session.task))}”"

    def _steering(self, call: Call) -> Steering:
        return Steering(self._bus, self._view, self._context.principal, call.actor)

    def _in_thread(self, call: Call, session: Session) -> bool:
        return self._context.notes.session_at(call.incoming.origin) == session.id

    def _mark(self, call: Call, status: ReceiptStatus) -> None:
        if isinstance(call.incoming, Message):
            self._poster.mark(call.incoming.origin, status)


async def _revert(call: Call) -> None:
    # The revert gets a thread of its own, outside the one that has the button.
    await call.give(call.command(origin=call.incoming.origin.but(thread="", message="")))


async def _give(call: Call) -> None:
    """Give the daemon the command. Its answer is not repeated in a thread that will show the outcome."""
    context, request, said = call.context, call.request, isinstance(call.incoming, Message)
    if "session" in request.values and not isinstance(call.incoming, Click):
        # Or words of a title could hit a private session that the speaker has never heard of.
        named = await context.view.session(request.session)
        require_sight(context.view, call.actor, named, call.incoming.origin)
    in_thread = said and in_chat(context) and context.notes.session_at(call.incoming.origin) == request.target
    if not (request.verb in _SHOWN_IN_THE_THREAD and (call.from_card or in_thread)):
        await call.give()
        return
    await context.bus.command(context.principal, call.command())
    if said:
        context.poster.mark(call.incoming.origin, "done")


def _needs_confirming(call: Call) -> bool:
    """A finger can slip on a button. The dashboard asks by itself."""
    incoming, kills = call.incoming, "kill" in (call.request.verb, call.request.option)
    clicked = isinstance(incoming, Click) and not incoming.action.endswith(CONFIRMED)
    return kills and clicked and in_chat(call.context)


def _followed_by(text: str, gathered: Gathered) -> str:
    return "\n\n".join(filter(None, (text, gathered.text)))
