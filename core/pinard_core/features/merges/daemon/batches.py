"""The `merges` verb: lines up what one click approved, and lets each merge when its turn comes."""

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import reconcile
from pinard_core.features.asks.daemon.decisions import decide_one
from pinard_core.features.merges.asks import NEEDS_APPROVAL
from pinard_core.features.merges.model.batches import (
    ApproveMerges,
    MergeRun,
    Place,
    mark,
    shown_up_to,
    stop_notice,
    verdict,
    waiting,
)
from pinard_core.features.merges.model.merge_state import refused
from pinard_core.features.sessions.daemon import sessions
from pinard_core.model.asks import Ask
from pinard_core.model.commands import Result
from pinard_core.model.errors import PinardError, Refused
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change


async def _approve(daemon: Daemon, change: Change, command: ApproveMerges, actor: Actor) -> Result:
    done, left = [], []
    for ask in (shown := shown_up_to(change.live(Ask).values(), command.mark)):
        try:
            done.append(f"{ask.session}: {decide_one(daemon, change, ask, actor, 'approve', '').text}")
        except PinardError as error:
            left.append(f"Not for {ask.session}: {error}")
        else:
            change.audit(actor.name, actor.speaker.surface, "decide", ask.session, f"{ask.id} approve")
    if not done:
        raise Refused("\n".join(left) or "Those were all decided, or have changed. Type merges again.")
    line_up(change)
    if newer := [ask.session for ask in waiting(change.live(Ask).values()) if mark(ask) > mark(shown[-1])]:
        left.append(f"Not approved, as new or changed since that listing: {', '.join(newer)}.")
    return Result(text="\n".join((*done, *left)))


def _advance(daemon: Daemon, change: Change) -> None:
    for run in change.live(MergeRun).values():
        advance(change, run)


def line_up(change: Change) -> None:
    """Queue what was approved together, in a run for each vigne, so that one forge holds up no other."""
    asks = (record for record in change.records.values() if isinstance(record, Ask))
    closed = [ask for ask in asks if ask.policy is NEEDS_APPROVAL and ask.decision]
    for ask in closed if len(closed) > 1 else ():
        request = change.session(ask.session).merge_request
        if not (request and request.approval):
            continue
        place = Place(session=ask.session, number=request.seen.number, commit=request.approval.commit)
        new = MergeRun(id=f"{change.id}-{ask.id}", vigne=ask.vigne, waiting=())
        run = next((run for run in change.live(MergeRun).values() if run.vigne == ask.vigne), new)
        others = tuple(other for other in run.waiting if other.session != place.session)
        change.save(run.but(waiting=(*others, place)))
        _queue(change, change.session(ask.session), queued=True)


def advance(change: Change, run: MergeRun) -> None:
    while run.waiting:
        first, *rest = run.waiting
        session = change.session(first.session)
        found = verdict(first, session)
        if found.state == "merging":
            _queue(change, session, queued=False)
            break
        if found.state == "merged":
            run = run.but(waiting=tuple(rest), merged=(*run.merged, first.session))
            continue
        change.notify(stop_notice(run, found), "warning")
        for place in run.waiting:
            _withdraw(change, change.session(place.session), f"The run stopped at {session.id}: {found.why}.")
        run = run.but(waiting=())
    change.save(run)


def _queue(change: Change, session: Session, *, queued: bool) -> None:
    if (request := session.merge_request) and request.approval:
        change.save(session.but(merge_request=request.but(approval=request.approval.but(queued=queued))))


def _withdraw(change: Change, session: Session, reason: str) -> None:
    request = session.merge_request
    if request and request.approval and request.approval.queued and request.seen.state == "open":
        sessions.save(change, session.but(merge_request=refused(request, reason)))


DUTY = Duty(
    reconcile(_advance, lambda record: isinstance(record, Session | MergeRun)),
    verbs={ApproveMerges.verb: _approve},
)
