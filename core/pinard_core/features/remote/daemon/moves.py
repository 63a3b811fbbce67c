"""Moves a session whose host is away, fences the worker that it leaves, and tells the agent of it."""

import contextlib
from functools import partial
from textwrap import indent

from pinard_core.bus import subjects
from pinard_core.bus.client import decode
from pinard_core.daemon.context import Daemon
from pinard_core.daemon.reconcile import reconcile
from pinard_core.features.asks.daemon.asks import open_ask, open_asks
from pinard_core.features.remote.asks import HOST_LOST
from pinard_core.features.remote.model import stranded
from pinard_core.features.sessions.daemon import sessions
from pinard_core.model.asks import Ask, Decision
from pinard_core.model.cards import Part
from pinard_core.model.lifecycle import Trigger
from pinard_core.model.limits import KB
from pinard_core.model.messages import InboxMessage
from pinard_core.model.remote.enrolment import Enrolment, Holder, principal_of
from pinard_core.model.remote.hosts import Machine
from pinard_core.model.sessions import Runtime, Session, Work
from pinard_core.model.text import clip, tail
from pinard_core.store.change import Change
from pinard_core.system.service import retry_forever

_CARRY_ON = (
    "This session was moved here from another machine. Only what was pushed came with it: look at "
    "`git log` first. Finish whatever is left of the work. If nothing is, say so."
)


def _offer(daemon: Daemon, change: Change) -> None:
    machines = daemon.host.links.machines
    waiting = {id: s for id, s in change.live(Session).items() if s.host and stranded(s, machines)}
    for ask in open_asks(change, HOST_LOST):
        if not waiting.pop(ask.session, None):
            change.save(ask.but(outcome="No longer needed: its host is back, or the session has stopped."))
    for session in waiting.values():
        start = f"its last pushed commit, {session.work.head[:8]}" if session.work.head else session.target
        wait = "Left alone, it catches up when the host is back. " if session.host in machines else ""
        text = (
            f"{wait}Move starts it on another machine, from {start}, with a new conversation. "
            f"What it has not pushed stays on {session.host}."
        )
        open_ask(change, session, HOST_LOST, str(daemon.host.links.absence(session.host)), (Part(text=text),))


def decided(change: Change, ask: Ask, decision: Decision) -> None:
    session = change.session(ask.session)
    assert session.needs, "it was placed on a host"
    start_afresh(
        change, session.but(host="", unplaced=True, workspace=f"{session.needs.workspaces}/{session.id}")
    )


def start_afresh(change: Change, session: Session) -> None:
    """Start the session again from its last pushed commit. One that is parked or ending is not woken."""
    session = session.but(
        # From this write on, the gate refuses the old worker, and so gives it no leave to push.
        moves=session.moves + 1,
        handover=session.handover or _CARRY_ON,
        work=Work(head=session.work.head, subject=session.work.subject),
        worker_pid=None,
        busy=False,
        parking=False,
        open_requests=(),
        progress="",
    )
    if session.ending or session.runtime is Runtime.STOPPED:
        sessions.save(change, session)
    else:
        sessions.move(change, session, Trigger.MOVE)


async def offer_forever(daemon: Daemon) -> None:
    # By session: the moves whose keys are known to be revoked.
    revoked: dict[str, int] = {}

    def look(daemon: Daemon, change: Change) -> None:
        _offer(daemon, change)
        for session in change.live(Session).values():
            for earlier in range(revoked.get(session.id, 0), session.moves):
                _revoke(daemon, change, session.but(moves=earlier))
                revoked[session.id] = session.moves

    def matters(record: object) -> object:
        return isinstance(record, Machine) or (isinstance(record, Session) and (record.host or record.moves))

    await reconcile(look, matters)(daemon)


def _revoke(daemon: Daemon, change: Change, session: Session) -> None:
    """Revoke a fenced worker's key, or it could still hear the side questions of its successor."""
    key, holder = daemon.keyring.remote_worker_key(session).public, Holder(kind="worker", name=session.id)
    change.save(Enrolment(id=principal_of(holder.kind, key), holder=holder, key=key, revoked=True))


_RECAP_CHARACTERS = 20 * KB


async def recap(daemon: Daemon, session: Session) -> str:
    """The story so far, for the rules of an agent that starts after a move with no conversation."""
    if not (session.moves and session.handover):
        return ""
    given = await retry_forever(partial(_taken, daemon, session))
    later = "\n\n".join(indent(text, "> ") for text in given if text != session.task)
    parts = {
        "Its task": indent(clip(session.task, _RECAP_CHARACTERS), "> "),
        "Its later messages, of which the last may be unfinished": tail(later, _RECAP_CHARACTERS),
        "The earlier agent's last account": indent(clip(session.summary, _RECAP_CHARACTERS), "> "),
    }
    told = (f"{heading}:\n{text}" for heading, text in parts.items() if text)
    return "\n\n".join(("", "This session began on another machine.", *told))


async def _taken(daemon: Daemon, session: Session) -> list[str]:
    """The messages that have left its inbox."""
    bus = daemon.bus
    reader = bus.connection.read(subjects.INBOXES, bus.subjects.inbox(session.address).subject, follow=False)
    queued = await bus.queued(session.address)
    async with contextlib.aclosing(reader) as messages:
        sent = [decode(InboxMessage, message) async for message in messages]
    return [message.message for message in sent[: max(0, len(sent) - queued)] if message]
