"""What the dispatch path and the relay share, for one platform."""

from dataclasses import dataclass

from pinard_bot.chores import Chores
from pinard_bot.courier import Courier
from pinard_bot.notes import Notes, Thread
from pinard_bot.platform import LOCAL_CHANNEL, Platform
from pinard_core.bus.client import Bus
from pinard_core.bus.problems import Problems
from pinard_core.bus.view import View
from pinard_core.model.commands import BOT, LOCAL
from pinard_core.model.roles import Actor, Speaker, local_admin
from pinard_core.model.sessions import Origin


@dataclass(frozen=True)
class Context:
    bus: Bus
    view: View
    platform: Platform
    notes: Notes
    chores: Chores
    problems: Problems
    courier: Courier
    # The terminal, on the vignoble's own machine.
    local: bool

    @property
    def principal(self) -> str:
        return LOCAL if self.local else BOT

    def identify(self, speaker: Speaker) -> Actor:
        return local_admin(speaker) if self.local else self.view.directory.identify(speaker)

    def home(self, origin: Origin | None) -> Origin | None:
        """The channel for something that began at the origin, if this platform has one for it."""
        surface = self.platform.name
        if self.local:
            channel = LOCAL_CHANNEL
        elif origin and origin.surface == surface and origin.channel:
            channel = origin.channel
        else:
            channel = self.view.directory.channels.get(surface, "")
        return Origin(surface=surface, channel=channel) if channel else None

    def thread_of(self, session: str) -> Origin | None:
        thread = self.notes.of(Thread).get(session)
        return thread.place if thread and thread.place.thread else None
