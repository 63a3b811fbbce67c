"""Undo and redo, and the move of a workspace that a takeover shares with them.

The session is held and parked, so that nothing writes while its workspace moves.
"""

import asyncio
import contextlib
from collections.abc import Hashable
from functools import partial

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import per_session
from pinard_core.features.sessions.daemon import sessions
from pinard_core.features.undo import model as undo
from pinard_core.model.commands import Result, SessionCommand
from pinard_core.model.errors import PinardError, Refused
from pinard_core.model.events import Rewound
from pinard_core.model.lifecycle import awake
from pinard_core.model.messages import Control
from pinard_core.model.record import Stored
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Runtime, Session
from pinard_core.model.workspaces.rewinds import Direction, Moved, Rewind, already_merged
from pinard_core.model.workspaces.takeovers import TAKEN_OVER
from pinard_core.plugins.protocols.scm import fresh_git_env
from pinard_core.store.change import Change
from pinard_core.system.service import woken

_HOLD = "undo"
_PARK_SECONDS = 60


def check_not_moving(session: Session) -> None:
    """Refuse while an undo or a person has its workspace."""
    if _HOLD in session.holds:
        raise Refused(f"{session.id} is being put back already. Try again in a moment.")
    if sentence := session.holds.get(TAKEN_OVER):
        raise Refused(f"{session.id} is in use. {sentence}")


async def move_workspace(daemon: Daemon, rewind: Rewind) -> Moved:
    """Park a session that is held, and have its host carry out the move."""
    session = await _parked(daemon, rewind)
    git_env = await fresh_git_env(daemon.forges.scm(session.vigne), session.push_url)
    return await daemon.host.rewind(session, git_env, rewind)


async def _begin(
    direction: Direction, daemon: Daemon, change: Change, command: SessionCommand, actor: Actor
) -> Result:
    session = daemon.store.session_named(command.session)
    if (session.ended or session.ending) and "merged" in (session.ending, session.reason):
        raise already_merged(session)
    undo.check_rest(session, direction)
    check_not_moving(session)
    if (request := session.merge_request) and request.approval and request.seen.state == "open":
        # At once, or the merge could overtake the undo.
        sessions.save(change, undo.unapproved(session))
    change.save(Rewind(id=session.id, command=command.id, direction=direction, by=actor.name))
    sessions.hold(change, session.id, _HOLD, f"{actor.name} asked to {direction} a turn.")
    return Result(text=f"{direction.capitalize()}ing a turn of {session.id}.", session=session.id)


async def _carry_out(daemon: Daemon, session: Session) -> None:
    rewind = daemon.store.get(Rewind, session.id)
    assert rewind, "it is saved with the hold"
    outcome: Moved | PinardError
    try:
        outcome = await move_workspace(daemon, rewind)
    except PinardError as error:
        outcome = error
    with daemon.store.change() as change:
        before = session = change.session(session.id)
        if isinstance(outcome, Moved):
            sessions.save(change, session := undo.after(before, outcome))
            card = undo.moved_card(before, session, rewind, outcome)
        else:
            card = undo.refused_card(rewind, daemon.redact(str(outcome)))
        change.emit(session, Rewound(command=rewind.command, done=isinstance(outcome, Moved), card=card))
        change.save(rewind.but(over=True))
        sessions.release(change, session.id, _HOLD)
    if before.merge_request and not session.merge_request:
        # Shielded, since the release has just ended this phase.
        with contextlib.suppress(PinardError):
            await asyncio.shield(daemon.forges.scm(session.vigne).release(before.merge_request.seen.number))


async def _parked(daemon: Daemon, rewind: Rewind) -> Session:
    """Park the session. The worker has the last word: if a turn has just begun, it does not park.

    An undo then refuses. A takeover waits, since its hold has the turn interrupted.
    """
    changed, asked = asyncio.Event(), 0

    def notice(record: Stored) -> None:
        if record.id == rewind.id:
            changed.set()

    daemon.store.listeners.append(notice)
    try:
        async with asyncio.timeout(_PARK_SECONDS):
            while True:
                with daemon.store.change() as change:
                    session = change.session(rewind.id)
                    if not rewind.transfer:
                        undo.check_rest(session, rewind.direction)
                    if session.runtime in (Runtime.STOPPED, Runtime.QUEUED):
                        return session
                    if session.busy:
                        # The end of a turn makes the worker forget an order to park.
                        asked = 0
                    elif awake(session) and asked != session.launch:
                        asked = session.launch
                        change.control(session, Control(action="park", launch=asked))
                await woken(changed, None)
    except TimeoutError:
        raise Refused(f"The worker of {rewind.id} did not come to rest in {_PARK_SECONDS} s.") from None
    finally:
        daemon.store.listeners.remove(notice)


def _phase(session: Session) -> Hashable | None:
    return True if _HOLD in session.holds and not session.ended else None


DUTY = Duty(
    lambda daemon: per_session(daemon.store, _phase, partial(_carry_out, daemon)),
    verbs={"undo": partial(_begin, "undo"), "redo": partial(_begin, "redo")},
)
