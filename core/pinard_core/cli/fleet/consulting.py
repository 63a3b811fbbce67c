"""`pinard ask`: one message to the régisseur, and its answer."""

import asyncio
import contextlib

import click

from pinard_core.bus.client import Bus
from pinard_core.bus.view import View
from pinard_core.client.identity import connect_as_user
from pinard_core.client.options import with_vignoble
from pinard_core.client.output import remark, say
from pinard_core.client.public import PUBLIC
from pinard_core.client.words import TakesText, text_of
from pinard_core.config.vignoble import Vignoble
from pinard_core.features.conductors.model.consulting import regisseur
from pinard_core.model.asks import Ask
from pinard_core.model.errors import PinardError, Unavailable
from pinard_core.model.events import Answer, TurnEnded, TurnStarted
from pinard_core.model.messages import Steer
from pinard_core.model.record import Stored
from pinard_core.model.sessions import Session, State
from pinard_core.system.local_user import new_id, speaker


@click.command(cls=TakesText)
@click.argument("words", nargs=-1, required=True, metavar="TEXT")
@click.option(
    "--wait", "seconds", type=click.IntRange(1), default=900, show_default=True, help="Seconds to wait."
)
@with_vignoble
def ask(vignoble: Vignoble, words: tuple[str, ...], seconds: int) -> None:
    """Give the régisseur a goal or a question, and print its answer. `-` reads standard input."""
    asyncio.run(_ask(vignoble, text_of(words), seconds))


async def _ask(vignoble: Vignoble, text: str, seconds: int) -> None:
    async with connect_as_user(vignoble) as seat, View.follow(seat.bus, *PUBLIC) as view:
        session, after = regisseur(view.live(Session).values()), await seat.bus.newest_event()
        request = Steer(id=new_id(), speaker=speaker(), deed="send", session=session.id, text=text)
        view.listeners.append(_AskWatch(request.speaker.surface, view))
        await seat.steer(request)
        answer = asyncio.create_task(_print_turn(seat.bus, session, request.id, after))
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
