"""Which machine a session goes to, and what people may ask about hosts."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime

from pinard_core.model.commands import Command
from pinard_core.model.remote.enrolment import PublicKey
from pinard_core.model.remote.hosts import Machine, fitting, is_sandboxed, slots_of
from pinard_core.model.roles import Role
from pinard_core.model.sessions import Needs, Runtime, Session, competes, idle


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


def spread(
    sessions: Collection[Session], machines: Mapping[str, Machine], max_workers: int
) -> dict[str, list[Session]]:
    """The sessions of each machine that can be reached.

    One that has no machine yet is given the one with most room. That holds only if it is admitted there now.
    """
    room = slots_of(machines, max_workers)
    groups: dict[str, list[Session]] = {name: [] for name in room}
    parkable: Counter[str] = Counter()
    for session in sessions:
        if not session.unplaced and session.host in groups:
            groups[session.host].append(session)
            room[session.host] -= competes(session)
            parkable[session.host] += idle(session) or session.runtime is Runtime.STOPPING
    takers = [m for m in machines.values() if m.connected and not m.draining]
    waiting = (s for s in sessions if s.unplaced and s.runtime is Runtime.QUEUED and not s.holds)
    for session in sorted(waiting, key=lambda s: s.queued_at):
        assert session.needs, "only a session that can go elsewhere is ever unplaced"
        if names := fitting(session.needs, session.agent, takers):
            best = max(names, key=lambda name: (max(room[name], 0), room[name] + parkable[name]))
            room[best] -= 1
            groups[best].append(_on(session, session.needs, machines.get(best)))
    return groups


def _on(session: Session, needs: Needs, machine: Machine | None) -> Session:
    host, folder = (machine.id, machine.capacity.workspaces) if machine else ("", needs.workspaces)
    if needs.sandbox is None:
        sandboxed = session.sandboxed
    elif machine:
        sandboxed = is_sandboxed(needs.sandbox, able=machine.capacity.confines, apart=machine.capacity.apart)
    else:
        sandboxed = needs.sandboxed_here
    return session.but(host=host, unplaced=False, workspace=f"{folder}/{session.id}", sandboxed=sandboxed)


def stranded(session: Session, machines: Mapping[str, Machine]) -> bool:
    """Whether it needs its host, and that is cut off or removed. A parked session needs none."""
    away = session.host not in machines or not machines[session.host].connected
    return bool(session.host) and away and session.runtime is not Runtime.STOPPED and not session.ending
