"""Lets hosts join, and drains and removes them."""

import asyncio

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.features.remote.asks import HOST_LOST
from pinard_core.features.remote.daemon import moves
from pinard_core.features.remote.daemon.host_heartbeats import HostHeartbeats, mind_silences
from pinard_core.features.remote.daemon.worker_proxy import WorkerProxy
from pinard_core.features.remote.model import DrainHost, InviteHost, RemoveHost, ResumeHost
from pinard_core.model.asks import Ask
from pinard_core.model.commands import Result
from pinard_core.model.errors import Refused
from pinard_core.model.names import check_name, pick
from pinard_core.model.remote.enrolment import INVITED, Enrolment, Holder, Invitation, principal_of
from pinard_core.model.remote.hosts import Machine
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Session
from pinard_core.model.text import plural
from pinard_core.store.change import Change


async def _invite(daemon: Daemon, change: Change, command: InviteHost, actor: Actor) -> Result:
    name = check_name("host", command.host).lower()
    known = name in change.live(Machine)
    if not known and (left := _sessions_on(change, name)):
        raise Refused(f"{name} was removed with {plural(len(left), 'session')}. Move or kill them first.")
    holder = Holder(kind="host", name=name)
    change.save(
        Invitation(id=principal_of(INVITED, command.key), holder=holder, expires_at=command.expires_at)
    )
    if not known:
        return Result(text=f"This code lets one machine join as the host {name}.")
    again = "Its sessions then start again there, each from its last pushed commit."
    return Result(text=f"This code lets one machine take the place of the host {name}. {again}")


def admit(change: Change, enrolment: Enrolment) -> None:
    """A host that joins again keeps its sessions. Its earlier credential ends, and so do its workers'."""
    name = enrolment.holder.name
    machine = Machine(id=name, principal=enrolment.id, created_at=change.now, since=change.now)
    if known := change.live(Machine).get(name):
        _shut_out(change, known)
        machine = known.but(principal=enrolment.id)
        for session in _sessions_on(change, name):
            moves.start_afresh(change, session)
    change.save(machine)


async def _drain(daemon: Daemon, change: Change, command: DrainHost, actor: Actor) -> Result:
    change.save(machine := _named(change, command.host).but(draining=True))
    left = plural(len(_sessions_on(change, machine.id)), "session")
    return Result(text=f"{machine.id} takes no new session. It has {left} left.")


async def _resume(daemon: Daemon, change: Change, command: ResumeHost, actor: Actor) -> Result:
    change.save(machine := _named(change, command.host).but(draining=False))
    return Result(text=f"{machine.id} takes new sessions.")


async def _remove(daemon: Daemon, change: Change, command: RemoveHost, actor: Actor) -> Result:
    codes = [code for code in change.live(Invitation).values() if code.holder.kind == "host"]
    machines = change.live(Machine)
    name = pick("host", command.host, {*machines, *(code.holder.name for code in codes)})
    if (left := _sessions_on(change, name)) and not command.force:
        raise Refused(
            f"{name} has {plural(len(left), 'session')}. Drain it and let them end, or add --force: "
            "they are then fenced, and each can be moved from its last pushed commit."
        )
    for code in codes:
        if code.holder.name == name:
            change.save(code.but(closed="withdrawn"))
    if machine := machines.get(name):
        _shut_out(change, machine)
        change.save(machine.but(removed=True, connected=False))
    for session in left:
        change.save(session.but(moves=session.moves + 1))
    for ask in change.live(Ask).values():
        if ask.policy is HOST_LOST and change.session(ask.session).host == name:
            # It offers to wait for the host. Another takes its place.
            change.save(ask.but(outcome="Its host was removed."))
    rest = f" It leaves {plural(len(left), 'session')} to move or kill." if left else ""
    return Result(text=f"Removed {name}.{rest}")


def _named(change: Change, name: str) -> Machine:
    machines = change.live(Machine)
    return machines[pick("host", name, machines)]


def _sessions_on(change: Change, host: str) -> list[Session]:
    return [session for session in change.live(Session).values() if session.host == host]


def _shut_out(change: Change, machine: Machine) -> None:
    if enrolment := change.get(Enrolment, machine.principal):
        change.save(enrolment.but(revoked=True))


async def _run(daemon: Daemon) -> None:
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(HostHeartbeats(daemon).serve_forever())
        tasks.create_task(WorkerProxy(daemon).serve_forever())
        tasks.create_task(mind_silences(daemon))
        tasks.create_task(moves.offer_forever(daemon))


DUTY = Duty(
    _run,
    verbs={"invite-host": _invite, "drain-host": _drain, "resume-host": _resume, "remove-host": _remove},
    effects={HOST_LOST.name: moves.decided},
)
