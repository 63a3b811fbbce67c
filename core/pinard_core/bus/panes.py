"""A worker's pane, as others watch it and type into it over core NATS."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator

from pydantic import ValidationError

from pinard_core.bus.client import Bus
from pinard_core.bus.view import View
from pinard_core.model.errors import Unavailable
from pinard_core.model.messages import Deed
from pinard_core.model.record import Record, Stored
from pinard_core.model.sessions import Runtime, Session
from pinard_core.model.text import printable
from pinard_core.system.service import first, pauses, woken

HINT = "Type a message, `btw QUESTION` or `stop`."
RECENT_CHARACTERS = 100_000
# How long a worker holds a request for output when it has none.
QUIET_SECONDS = 20


class Place(Record):
    """How far a viewer has read."""

    # Differs for each worker that a session has.
    worker: str = ""
    characters: int = 0


class Printed(Record):
    text: str = ""
    upto: Place
    # Some output before this is no longer kept.
    skipped: bool = False

    def then(self, text: str) -> "Printed":
        upto = self.upto.but(characters=self.upto.characters + len(text))
        return Printed(text=(self.text + text)[-RECENT_CHARACTERS:], upto=upto)

    def since(self, place: Place) -> "Printed":
        unseen = self.upto.characters - (place.characters if place.worker == self.upto.worker else 0)
        return self.but(text=self.text[-unseen:] if unseen > 0 else "", skipped=unseen > len(self.text))


def meaning(line: str) -> tuple[Deed, str]:
    """What a typed line asks for, and its text."""
    word, _, rest = line.partition(" ")
    if line.lower() == "stop":
        return "interrupt", ""
    if word.lower().rstrip(",:") == "btw" and rest.strip():
        return "btw", rest.strip()
    return "send", line


async def watch(bus: Bus, view: View, session: Session) -> AsyncGenerator[Printed | Session, None]:
    """Recent output, then live output, from each worker in turn. While there is none, the session."""
    moved = asyncio.Event()

    def notice(record: Stored) -> None:
        nonlocal session
        if isinstance(record, Session) and record.id == session.id:
            if (record.launch, record.runtime) != (session.launch, session.runtime) or not _runs(record):
                moved.set()
            session = record

    session = view.current(Session, session.id) or session
    place, waits = Place(), pauses()
    view.listeners.append(notice)
    try:
        with bus.connection.on_reconnect(moved.set):
            while True:
                moved.clear()
                if not _runs(session):
                    yield session
                    await moved.wait()
                # The request is given up if the worker or the bus that was asked has gone.
                elif isinstance(printed := await first(_ask(bus, session, place), moved.wait()), Printed):
                    place, waits = printed.upto, pauses()
                    # The worker may be another machine's, so its own cleaning is not relied on.
                    yield printed.but(text=printable(printed.text))
                else:
                    await woken(moved, next(waits))
    finally:
        view.listeners.remove(notice)


def _runs(session: Session) -> bool:
    return session.runtime in (Runtime.STARTING, Runtime.RUNNING)


async def _ask(bus: Bus, session: Session, place: Place) -> Printed | None:
    """What the worker has printed since that place, or None if nobody answered."""
    subject = bus.subjects.agent(session.address, "pane")
    with contextlib.suppress(Unavailable, ValidationError):
        answer = await bus.connection.request(subject, place.encode(), QUIET_SECONDS + 5)
        return Printed.model_validate_json(answer.data)
    return None
