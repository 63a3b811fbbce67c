"""What the dispatch path and the relay share, for one platform."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from pinard_bot.model.platform import LOCAL_CHANNEL, Platform
from pinard_bot.outbound.chat_state import ChatState, Thread
from pinard_bot.outbound.poster import Poster
from pinard_bot.outbound.tasks import Tasks
from pinard_core.bus.client import Bus
from pinard_core.bus.problems import Problems
from pinard_core.bus.view import View
from pinard_core.features.conductors.model.consulting import unprompted
from pinard_core.model.commands import BOT, LOCAL
from pinard_core.model.events import TurnStarted
from pinard_core.model.roles import Actor, Speaker, local_admin
from pinard_core.model.sessions import Origin, Session


@dataclass(frozen=True)
class Context:
    bus: Bus
    view: View
    platform: Platform
    notes: ChatState
    tasks: Tasks
    problems: Problems
    poster: Poster
    # The terminal, on the vignoble's own machine.
    local: bool
    # The principal of the dashboard, which acts as the bot or as the local admin.
    speaks_as: str = ""
    # By session: the last turn that was seen to start.
    turns: dict[str, TurnStarted] = field(default_factory=dict, init=False)
    # Each is called with a session and the id of a message that was queued for it here.
    on_queued: list[Callable[[str, str], None]] = field(default_factory=list, init=False)

    @property
    def principal(self) -> str:
        return self.speaks_as or (LOCAL if self.local else BOT)

    def identify(self, speaker: Speaker) -> Actor:
        return local_admin(speaker) if self.principal == LOCAL else self.view.directory.identify(speaker)

    def queued(self, session: str, message: str) -> None:
        for callback in self.on_queued:
            callback(session, message)

    def accounts(self, names: Iterable[str]) -> tuple[str, ...]:
        """Those people's accounts here, to mention them. A terminal has none, so it gets the names."""
        if self.local:
            return tuple(names)
        people = self.view.directory.people
        found = (people[name].accounts.get(self.platform.name) for name in names if name in people)
        return tuple(filter(None, found))

    def home(self, origin: Origin | None, parcelle: str = "") -> Origin | None:
        """The channel for something that began at the origin, if this platform has one for it."""
        surface = self.platform.name
        if self.local:
            channel = LOCAL_CHANNEL
        elif origin and origin.surface == surface and origin.channel:
            channel = origin.channel
        else:
            channel = self.view.directory.channel(surface, parcelle)
        return Origin(surface=surface, channel=channel) if channel else None

    def place_of_root(self, session: Session) -> Origin | None:
        """Where a session's card belongs: in a channel, in a thread, or in the thread under a message."""
        origin = session.origin
        if self.local or origin.surface != self.platform.name:
            return None if session.private and not self.local else self.home(None, session.parcelle)
        if session.threading != "new":
            return origin.but(message="") if origin.thread else origin
        if session.private and not origin.channel:
            return origin.but(message="") if origin.thread else None
        return self.home(origin, session.parcelle)

    def thread_of(self, session: str) -> Origin | None:
        thread = self.notes.of(Thread).get(session)
        return thread.place if thread and thread.place.thread else None

    def thread_begun_at(self, origin: Origin) -> Thread | None:
        """The one that a message is in, or that was opened under it, and so has the message's id."""
        ours = origin.surface == self.platform.name
        return self.notes.thread_at(origin.but(thread=origin.thread or origin.message)) if ours else None

    def place_of_goal(self, origin: Origin) -> Origin | None:
        """For a plan: the thread where its goal was given or, if that was in no thread, the home channel."""
        if unprompted(origin) or not (origin.channel or origin.thread):
            return self.home(None)
        return thread.place if (thread := self.thread_begun_at(origin)) else None

    def thread_for(self, session: Session, origin: Origin | None) -> Thread | None:
        """Where a turn with that origin belongs. A conductor answers where it was asked, and only there."""
        if not (session.conducts and origin) or unprompted(origin):
            thread = self.notes.of(Thread).get(session.id)
        else:
            thread = self.thread_begun_at(origin)
        return thread if thread and thread.place.thread and thread.session == session.id else None
