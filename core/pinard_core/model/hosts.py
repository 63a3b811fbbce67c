"""Other machines that run workers: what each offers, and what people may ask about them."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, ClassVar

from pydantic import Field

from pinard_core.model.commands import Command
from pinard_core.model.enrolment import PublicKey
from pinard_core.model.record import Record, Stored
from pinard_core.model.roles import Role
from pinard_core.model.sessions import Session
from pinard_core.model.slots import competes

LOST = "host_lost"
MOST_SLOTS = 1000
MOST_NAMES = 100

# With its length in it, this pattern would take 14 ms to compile.
_Name = Annotated[str, Field(pattern=r"^[\w.-]+$", max_length=64)]
Names = Annotated[tuple[_Name, ...], Field(max_length=MOST_NAMES)]


class Capacity(Record):
    """A host's own word for what it can run."""

    slots: int = Field(default=0, ge=0, le=MOST_SLOTS)
    labels: Names = ()
    agents: Names = ()
    # The folder of its workspaces.
    workspaces: str = Field(default="", max_length=1000)
    # Whether it passed the sandbox's self-test, and whether it is free of the server's tokens.
    confines: bool = False
    apart: bool = False


class Machine(Stored):
    """A host that has joined. Its id is its name."""

    table: ClassVar[str] = "hosts"
    public: ClassVar[bool] = True

    principal: str
    created_at: datetime
    capacity: Capacity = Capacity()
    connected: bool = False
    # When `connected` last changed.
    since: datetime
    draining: bool = False
    removed: bool = False

    @property
    def ended(self) -> bool:
        return self.removed

    @property
    def status(self) -> str:
        if not self.connected:
            return "cut_off" if self.capacity.slots else "joined"
        return "draining" if self.draining else "ready"


class HostCommand(Command):
    role = Role.ADMIN

    host: str

    @property
    def named(self) -> str:
        return self.host


class InviteHost(HostCommand):
    verb = "invite-host"

    # Of the key pair that is in the code.
    key: PublicKey
    expires_at: datetime


class DrainHost(HostCommand):
    verb = "drain-host"


class ResumeHost(HostCommand):
    verb = "resume-host"


class RemoveHost(HostCommand):
    verb = "remove-host"

    # Even with sessions on it.
    force: bool = False


def listing(machines: Iterable[Machine], sessions: Iterable[Session]) -> list[tuple[str, ...]]:
    """A table with its heading, or nothing if no host has joined."""
    on_hosts = [session for session in sessions if session.host]
    held, used = (Counter(s.host for s in some) for some in (on_hosts, filter(competes, on_hosts)))
    rows = [
        (
            machine.id,
            machine.status,
            f"{used[machine.id]}/{machine.capacity.slots}",
            str(held[machine.id]),
            ",".join(machine.capacity.labels) or "-",
            ",".join(machine.capacity.agents) or "-",
        )
        for machine in sorted(machines, key=lambda machine: machine.id)
    ]
    return [("HOST", "STATUS", "SLOTS", "SESSIONS", "LABELS", "AGENTS"), *rows] if rows else []


NONE_JOINED = "No host has joined, so every session runs on the server. See `pinard host invite --help`."
