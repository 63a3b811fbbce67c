"""What people may ask about hosts, and the list of them."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime

from pinard_core.model.commands import Command
from pinard_core.model.enrolment import PublicKey
from pinard_core.model.hosts import Machine
from pinard_core.model.roles import Role
from pinard_core.model.sessions import Session, competes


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
