"""Holds a session while a person has it. Undo's machinery stops the worker and moves the work."""

from collections.abc import Hashable
from functools import partial

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import per_session
from pinard_core.features.sessions.daemon import sessions
from pinard_core.features.takeover import model as rules
from pinard_core.features.takeover.model import Checkout, Takeover
from pinard_core.features.undo.daemon import check_not_moving, move_workspace
from pinard_core.features.undo.model import unapproved
from pinard_core.model.cards import Card, Part
from pinard_core.model.commands import Result
from pinard_core.model.errors import PinardError, Refused
from pinard_core.model.limits import check_message
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Session
from pinard_core.model.workspaces.rewinds import Direction, Moved, Rewind
from pinard_core.model.workspaces.takeovers import TAKEN_OVER, Transfer, branch_for
from pinard_core.store.change import Change
from pinard_core.system.service import retry_forever


async def _checkout(daemon: Daemon, change: Change, command: Checkout, actor: Actor) -> Result:
    check_message(command.text)
    session = daemon.store.session_named(command.session)
    latest = change.get(Takeover, session.id)
    if command.back:
        takeover = rules.check_returnable(session, latest)
        if not takeover.settled:
            raise Refused(f"{takeover.sentence} Try again in a moment.")
        if not takeover.over:
            given = takeover.but(command=command.id, by=actor.name, state=command.state, note=command.text)
            _save(change, given.but(stage="returning"))
        return Result(text=f"Handing back {session.id}.", session=session.id)
    rules.check_takeable(session)
    if latest and not latest.over:
        if latest.clone != command.clone or latest.stage == "returning":
            raise Refused(f"{session.id} is in use. {latest.sentence}")
    else:
        check_not_moving(session)
        takeover = Takeover(id=session.id, command=command.id, by=actor.name, clone=command.clone)
        _save(change, takeover.but(handed_back=latest.handed_back if latest else ""))
    return Result(text=f"Taking over {session.id}.", session=session.id)


def _save(change: Change, takeover: Takeover) -> None:
    """Save it, and hold its session until it is over."""
    change.save(takeover)
    if takeover.over:
        sessions.release(change, takeover.id, TAKEN_OVER)
    else:
        sessions.hold(change, takeover.id, TAKEN_OVER, takeover.sentence)


async def _carry_out(daemon: Daemon, session: Session) -> None:
    takeover = daemon.store.get(Takeover, session.id)
    assert takeover, "it is saved with the hold"
    if session.ending or session.ended:
        # Or a restored session would wait for a hand-back that needs its workspace.
        with daemon.store.change() as change:
            _save(change, takeover.but(over=True, refused=True, outcome=rules.after_the_end(takeover)))
        return
    try:
        if takeover.stage == "taking":
            await _take(daemon, session, takeover)
        elif takeover.stage == "returning":
            await _hand_back(daemon, session, takeover)
    except PinardError as error:
        # A hand-back that fails leaves the session with the person, to try again.
        refused = takeover.but(stage="held", over=not takeover.taken, refused=True)
        with daemon.store.change() as change:
            _save(change, refused.but(outcome=daemon.redact(str(error))))


async def _move(daemon: Daemon, session: Session, takeover: Takeover, direction: Direction) -> Moved:
    transfer = Transfer(
        repository=daemon.vigne(session.vigne).path,
        taken=takeover.taken,
        state=takeover.state,
        note=takeover.note,
    )
    rewind = Rewind(id=session.id, command=takeover.command, direction=direction, by=takeover.by)
    return await move_workspace(daemon, rewind.but(transfer=transfer))


async def _take(daemon: Daemon, session: Session, takeover: Takeover) -> None:
    moved = await _move(daemon, session, takeover, "check out")
    text = f"Its work is on {branch_for(session.id)}. Messages and the merge wait until it is handed back."
    with daemon.store.change() as change:
        _save(change, takeover.but(stage="held", taken=moved.commit))
        change.tell(session, Card(title=f"{takeover.by} took the session over.", parts=(Part(text=text),)))


async def _hand_back(daemon: Daemon, session: Session, takeover: Takeover) -> None:
    moved = await _move(daemon, session, takeover, "hand back") if takeover.state or takeover.note else None
    changed = moved and moved.kept
    # The news goes in front of the agent's next message, whichever that is.
    needs_a_turn = (changed or takeover.note) and not await retry_forever(
        partial(daemon.bus.queued, session.address)
    )
    card = rules.returned_card(takeover.by, moved)
    with daemon.store.change() as change:
        if moved and changed:
            sessions.save(change, unapproved(change.session(session.id)).but(work=moved.work))
        if needs_a_turn:
            change.send(session, rules.carry_on(takeover.by))
        change.tell(session, card)
        outcome = "\n".join(
            (card.title, *(f"{p.label}:\n{p.text}" if p.label else p.text for p in card.parts))
        )
        done = takeover.but(over=True, refused=False, outcome=outcome, note="")
        _save(change, done.but(handed_back=takeover.state or takeover.handed_back))


def _phase(session: Session) -> Hashable | None:
    sentence = session.holds.get(TAKEN_OVER)
    return (sentence, bool(session.ending or session.ended)) if sentence else None


DUTY = Duty(
    lambda daemon: per_session(daemon.store, _phase, partial(_carry_out, daemon)),
    verbs={Checkout.verb: _checkout},
)
