"""What crosses the bus between the daemon and a host. Each order stands for one call of `Host`."""

from typing import Annotated, Any, ClassVar

from pydantic import Field

from pinard_core.bus.auth.access import Access
from pinard_core.config.schema import AgentSettings, Vigne
from pinard_core.model.commands import Result
from pinard_core.model.record import Record
from pinard_core.model.remote.hosts import Capacity
from pinard_core.model.sessions import Session
from pinard_core.model.workspaces.diffs import DiffPart
from pinard_core.model.workspaces.rewinds import Rewind

# The two requests that a host makes.
REPORT = "report"
ANSWER = "answer"

ORDERS: dict[str, type["Order"]] = {}

_SessionId = Annotated[str, Field(pattern=r"^[\w-]+$", max_length=120)]
BySession = Annotated[dict[_SessionId, int], Field(max_length=10_000)]


class Order(Record):
    verb: ClassVar[str]

    id: str = ""
    session: Session

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.verb = cls.__name__.lower()
        ORDERS[cls.verb] = cls


class Place(Order):
    vigne: Vigne


class Launch(Order):
    """Starts a worker. It has no forge credential: the host reaches the forge by its own."""

    vigne: Vigne
    agent: AgentSettings
    access: Access
    granted_hosts: tuple[str, ...] = ()


class Probe(Order):
    pass


class Stop(Order):
    pass


class Remove(Order):
    vigne: Vigne


class Compare(Order):
    vigne: Vigne
    part: DiffPart


class Wind(Order):
    rewind: Rewind


class Touched(Order):
    vigne: Vigne


class Conflicts(Order):
    vigne: Vigne
    # The other session may be another host's, so only what the forge shows of it is told.
    branch: str
    head: str


class Answer(Record):
    order: str
    # Its text is the call's value, as JSON.
    result: Result


class Report(Record):
    """A host's word on all of its sessions, sent at each beat and as soon as a worker exits."""

    capacity: Capacity
    # The launch of each worker that runs.
    running: BySession
    # For each session that has a workspace there, how often it had been moved when it came.
    held: BySession
    # The orders under way. Any other that the daemon waits for was lost.
    busy: tuple[str, ...]


class Briefing(Record):
    """The answer to a report."""

    beat_seconds: float
    # How to start each agent of vignes.yaml, so that the host can tell which it has.
    agents: dict[str, AgentSettings]
    # The part of `held` that is no longer that host's.
    fenced: dict[str, int]
    # `retention.logs`.
    keep_logs: str = "forever"
