"""Send, BTW and interrupt: straight from a surface to a worker, to work while the daemon is down."""

import contextlib
from collections.abc import AsyncIterator

from pinard_core.bus.client import Bus
from pinard_core.bus.connection import NobodyThere
from pinard_core.bus.view import View
from pinard_core.model.commands import Audit, Wake
from pinard_core.model.errors import Refused, Unavailable, UsageError
from pinard_core.model.limits import QUEUED_MESSAGES, check_message
from pinard_core.model.messages import Attachment, Btw, InboxMessage, Interrupt, Reply, Steer
from pinard_core.model.names import digest
from pinard_core.model.record import Record
from pinard_core.model.roles import Actor, Directory, Role
from pinard_core.model.sessions import Origin, Runtime, Session, State
from pinard_core.model.text import headline

_BTW_SECONDS = 180
_INTERRUPT_SECONDS = 45
_WAKE_SECONDS = 90


def btw_id(cause: str) -> str:
    """The id under which the answer to a side question is published."""
    return digest(cause, 8)


class Steering:
    """Acts for one person. `id` is always that of the platform event that caused the call."""

    def __init__(self, bus: Bus, view: View, principal: str, actor: Actor) -> None:
        self._bus = bus
        self._view = view
        self._principal = principal
        self._actor = actor

    async def send(
        self,
        session: Session,
        text: str,
        *,
        id: str,
        origin: Origin,
        attachments: tuple[Attachment, ...] = (),
    ) -> bool:
        """Queue a message, whatever state the session is in. False if it was queued before."""
        async with self._audited("send", session, text, id):
            if not text.strip() and not attachments:
                raise UsageError("There is nothing to send: the message is empty.")
            check_message(text)
            if await self._bus.queued(session.address) >= QUEUED_MESSAGES:
                raise Refused(
                    f"{session.id} already has {QUEUED_MESSAGES} messages waiting, which is the limit. "
                    "Send this one again once the agent has caught up."
                )
            sender = self._actor.name
            message = InboxMessage(id=id, message=text, sender=sender, origin=origin, attachments=attachments)
            subject = self._bus.subjects.inbox(session.address).subject
            return await self._bus.connection.store(subject, message.encode(), id)

    async def btw(self, session: Session, question: str, *, id: str) -> str:
        """The answer to a side question. A parked session is resumed first."""
        async with self._audited("ask a side question", session, question, id, action="btw"):
            if not question.strip():
                raise UsageError("What is the question? Type it after btw.")
            check_message(question)
            request = Btw(message=question, btw_id=btw_id(id), sender=self._actor.name)
            request = request.but(surface=self._actor.speaker.surface)
            try:
                return await self._request(session, "btw", request, _BTW_SECONDS)
            except NobodyThere:
                await self._wake(session, id)
                return await self._request(session, "btw", request, _BTW_SECONDS)

    async def interrupt(self, session: Session, *, id: str) -> str:
        """What the worker confirmed, once the turn and its processes have stopped."""
        async with self._audited("interrupt", session, "", id):
            try:
                request = Interrupt(sender=self._actor.name)
                return await self._request(session, "interrupt", request, _INTERRUPT_SECONDS)
            except NobodyThere:
                if session.state is State.IDLE and session.runtime is Runtime.STOPPED:
                    return "Nothing was running: the session is parked."
                raise

    async def _request(self, session: Session, channel: str, request: Record, seconds: float) -> str:
        subject = self._bus.subjects.agent(session.address, channel)
        try:
            answer = await self._bus.connection.request(subject, request.encode(), seconds)
        except NobodyThere:
            raise NobodyThere(
                f"Nobody is there: {session.id} has no worker now ({session.status})."
            ) from None
        reply = Reply.model_validate_json(answer.data)
        if not reply.ok:
            raise Refused(reply.text)
        return reply.text

    async def _wake(self, session: Session, id: str) -> None:
        wake = Wake(id=f"{id}:wake", speaker=self._actor.speaker, session=session.id)
        await self._bus.command(self._principal, wake)
        # The mirror may still show the worker that has just gone, so only a later word counts.
        known = session.last_event

        def settled() -> bool:
            now = self._view.current(Session, session.id)
            if not now or (now.state is State.STUCK and now.launch > session.launch):
                return True
            return (
                now.last_event > known and now.runtime is Runtime.RUNNING and now.state is not State.DETECTING
            )

        try:
            await self._view.until(settled, _WAKE_SECONDS)
        except TimeoutError:
            raise Unavailable(f"{session.id} is still waiting to start. Ask again once it runs.") from None

    @contextlib.asynccontextmanager
    async def _audited(
        self, deed: str, session: Session, text: str, id: str, *, action: str = ""
    ) -> AsyncIterator[None]:
        entry = Audit(
            id=f"{id}:audit",
            speaker=self._actor.speaker,
            action=action or deed,
            target=session.id,
            detail=headline(text),
        )
        try:
            self._actor.require(Role.OPERATOR, deed)
            yield
        except Refused:
            entry = entry.but(refused=True)
            raise
        finally:
            with contextlib.suppress(Unavailable):
                await self._bus.submit(self._principal, entry)


async def steer(bus: Bus, principal: str, actor: Actor, request: Steer) -> str:
    """Carry out one request, and say how it went."""
    async with View.follow(bus, Session, Directory) as view:
        steering, session = Steering(bus, view, principal, actor), await view.session(request.session)
        if request.deed == "btw":
            return await steering.btw(session, request.text, id=request.id)
        if request.deed == "interrupt":
            return await steering.interrupt(session, id=request.id)
        await steering.send(
            session, request.text, id=request.id, origin=Origin(surface=actor.speaker.surface)
        )
    if session.ended or session.ending:
        return f"Queued. {session.id} has ended, and keeps the message until `pinard restore {session.id}`."
    return f"Queued for {session.id}."


def longest_wait(request: Steer) -> float:
    """Longer than `steer` can take, so that whoever waits for it hears its own words."""
    waits = {"btw": _WAKE_SECONDS + _BTW_SECONDS, "interrupt": _INTERRUPT_SECONDS, "send": 0}
    return waits[request.deed] + 30
