"""`pinard ask`: one message to the régisseur, and its answer."""

import asyncio
import contextlib

from pinard_core.bus.client import Bus
from pinard_core.bus.view import View
from pinard_core.cli.call import Call, following
from pinard_core.client.output import remark, say
from pinard_core.features.conductors.model.consulting import regisseur
from pinard_core.model.asks import Ask
from pinard_core.model.errors import PinardError, Unavailable
from pinard_core.model.events import Answer, TurnEnded, TurnStarted
from pinard_core.model.messages import Steer
from pinard_core.model.record import Stored
from pinard_core.model.sessions import Session, State
from pinard_core.system.local_user import new_id, speaker


async def ask(call: Call) -> None:
    text, seconds = call.request.text, call.request.wait
    async with following(call.vignoble) as (client, view):
        session, after = regisseur(view.live(Session).values()), await client.bus.newest_event()
        request = Steer(id=new_id(), speaker=speaker(), deed="send", session=session.id, text=text)
        view.listeners.append(_AskWatch(request.speaker.surface, view))
        await client.steer(request)
        answer = asyncio.create_task(_print_turn(client.bus, session, request.id, after))
        trouble = asyncio.create_task(view.until(lambda: _trouble(view, session.id), seconds))
        try:
            await asyncio.wait((answer, trouble), return_when=asyncio.FIRST_COMPLETED)
            if not answer.done():
                why = f"No answer came in {seconds} s." if trouble.exception() else trouble.result()
                raise Unavailable(f"{why} Your message is kept.")
            answer.result()
            # A plan is saved before the turn ends, but travels apart from it.
            await view.catch_up()
        finally:
            answer.cancel()
            trouble.cancel()


def _trouble(view: View, name: str) -> str | None:
    if not (session := view.current(Session, name)):
        return "The régisseur has ended."
    return f"The régisseur is stuck. {session.detail}" if session.state is State.STUCK else None


async def _print_turn(bus: Bus, session: Session, message: str, after: int) -> None:
    ours, parts = False, list[str]()
    async with contextlib.aclosing(bus.events(session.address, after)) as happenings:
        async for _, event, _ in happenings:
            match event:
                case TurnStarted():
                    ours = event.message == message
                case Answer() if ours:
                    parts.append(event.text)
                    if event.part == event.parts:
                        say("".join(parts))
                        parts = []
                case TurnEnded() if event.message == message:
                    if event.outcome != "finished":
                        raise PinardError(event.error or "The turn was interrupted.")
                    return


class _AskWatch:
    """Shows each new question or plan that is for this surface, which has no buttons."""

    def __init__(self, surface: str, view: View) -> None:
        self._surface = surface
        self._seen = set(view.live(Ask))
        self._view = view

    def __call__(self, ask: Stored) -> None:
        if not isinstance(ask, Ask) or ask.ended or ask.id in self._seen:
            return
        self._seen.add(ask.id)
        session = self._view.current(Session, ask.session)
        if ask.origin and ask.origin.surface == self._surface and (not session or session.conducts):
            parts = (f"{part.label}\n{part.text}".strip() for part in ask.parts)
            remark("\n\n".join((ask.title, *parts, f"pinard decide {ask.id} {'|'.join(ask.options)}\n")))
