"""What the merge-request rules need of the `reactions` table."""

from enum import Enum, auto
from typing import NamedTuple


class Route(Enum):
    """Where one piece of feedback goes."""

    AGENT = auto()
    PEOPLE = auto()
    # Its retries are used up, so a person decides.
    HELD = auto()


class Reaction(NamedTuple):
    # `agent`, `notify` or `merge`.
    action: str = "agent"
    message: str = ""
    # How often it goes to the agent before a person is asked. None: the event's own rule.
    retries: int | None = None

    def route(self, sent: int = 0) -> Route:
        if self.action != "agent":
            return Route.PEOPLE
        return Route.HELD if self.retries is not None and sent >= self.retries else Route.AGENT
