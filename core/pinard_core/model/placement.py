"""Which machine a session goes to. "" names the daemon's own, which has no labels."""

from collections import Counter
from collections.abc import Collection, Mapping

from pinard_core.model.errors import Refused
from pinard_core.model.hosts import Machine
from pinard_core.model.sessions import Confinement, Needs, Runtime, Session
from pinard_core.model.slots import competes, idle


def is_sandboxed(mode: Confinement, *, able: bool, apart: bool = False) -> bool:
    """`able`: the machine can confine. `apart`: it is a host with none of the server's secrets."""
    return mode if isinstance(mode, bool) else able and not (mode == "outer" and apart)


def fitting(needs: Needs, agent: str, machines: Collection[Machine]) -> list[str]:
    """The machines that have its labels and its agent."""
    wanted = {label.lower() for label in needs.labels}
    afar = (m.id for m in machines if wanted <= {*m.capacity.labels} and agent in m.capacity.agents)
    return [*([] if wanted or needs.afar else [""]), *sorted(afar)]


def check_placeable(needs: Needs, agent: str, machines: Collection[Machine]) -> None:
    """A host that is full, draining or cut off counts: the session waits for it."""
    if not fitting(needs, agent, machines):
        labels = f" and the labels in `runs_on` ({', '.join(needs.labels)})" if needs.labels else ""
        raise Refused(f"No host has the agent {agent}{labels}. `pinard hosts` lists what each has.")


def slots_of(machines: Mapping[str, Machine], max_workers: int) -> dict[str, int]:
    """Of each machine that can be reached."""
    return {"": max_workers} | {m.id: m.capacity.slots for m in machines.values() if m.connected}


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
