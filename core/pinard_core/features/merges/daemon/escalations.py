"""Calls people when trouble on a merge request lasts, and acts on what they decide."""

from datetime import datetime

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import reconcile
from pinard_core.features.asks.daemon.asks import open_ask, open_asks
from pinard_core.features.merges.asks import ESCALATION, HELD_FEEDBACK, Escalation, HeldFeedback
from pinard_core.features.merges.model import escalations, words
from pinard_core.features.sessions.daemon import sessions
from pinard_core.model.asks import Ask, Decision
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change


def _look(daemon: Daemon, change: Change) -> datetime | None:
    limits = {name: vigne.reactions.escalations() for name, vigne in daemon.config.vignes.items()}
    live = change.live(Session).values()
    deadlines = [at for each in live for at in _escalate(change, each, limits.get(each.vigne, {}))]
    for ask in open_asks(change, ESCALATION):
        request = change.session(ask.session).merge_request
        if request and Escalation.of(ask).event not in escalations.troubles(request):
            change.save(ask.but(outcome="No longer needed: that is over."))
    return min(deadlines, default=None)


def _escalate(change: Change, session: Session, limits: dict[str, float]) -> list[datetime]:
    """Open an ask for each trouble that is overdue. Returns the deadlines that are still to come."""
    if not session.merge_request or session.ending:
        return []
    request = escalations.timed(session.merge_request, limits, change.now)
    for event, deadline in escalations.deadlines(request, limits).items():
        if deadline <= change.now:
            title, parts = words.escalation(request, event, change.now)
            open_ask(change, session, ESCALATION, title, parts, Escalation(event=event))
            request = escalations.escalated(request, event)
    if request.troubles != session.merge_request.troubles:
        change.save(session.but(merge_request=request))
    return list(escalations.deadlines(request, limits).values())


def _held(change: Change, ask: Ask, decision: Decision) -> None:
    session, held = change.session(ask.session), HeldFeedback.of(ask)
    if decision.option == "accept" and session.merge_request:
        id = change.send(session, held.message)
        request = escalations.released(session.merge_request, held.event, id)
        sessions.save(change, session.but(merge_request=request))


DUTY = Duty(
    reconcile(_look, lambda record: isinstance(record, Session) and record.merge_request),
    effects={HELD_FEEDBACK.name: _held},
)
