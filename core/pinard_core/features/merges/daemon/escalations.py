"""Calls people when trouble on a merge request lasts, and acts on what they decide."""

from datetime import datetime

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import reconcile
from pinard_core.features.asks.daemon.asks import open_ask
from pinard_core.features.merges.model import escalations, words
from pinard_core.features.sessions.daemon import sessions
from pinard_core.model.asks import Ask, Decision
from pinard_core.model.messages import InboxMessage
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change


def _look(daemon: Daemon, change: Change) -> datetime | None:
    limits = {name: vigne.reactions.escalations() for name, vigne in daemon.config.vignes.items()}
    live = change.live(Session).values()
    deadlines = [at for each in live for at in _escalate(change, each, limits.get(each.vigne, {}))]
    _close_overtaken(change)
    return min(deadlines, default=None)


def _escalate(change: Change, session: Session, limits: dict[str, float]) -> list[datetime]:
    """Returns the deadlines that are still to come."""
    if not session.merge_request or session.ending:
        return []
    request = escalations.timed(session.merge_request, limits, change.now)
    for event, deadline in escalations.deadlines(request, limits).items():
        if deadline <= change.now:
            title, parts = words.escalation(request, event, change.now)
            open_ask(change, session, "escalation", title, parts, event=event)
            request = escalations.escalated(request, event)
    if request.troubles != session.merge_request.troubles:
        change.save(session.but(merge_request=request))
    return list(escalations.deadlines(request, limits).values())


def _close_overtaken(change: Change) -> None:
    for ask in change.live(Ask).values():
        request = change.session(ask.session).merge_request if ask.session else None
        if request and (why := escalations.overtaken(ask, request)):
            change.save(ask.but(outcome=why))


def _escalation(change: Change, ask: Ask, decision: Decision) -> None:
    if decision.option == "kill":
        sessions.end(change, change.session(ask.session), "killed")


def _held(change: Change, ask: Ask, decision: Decision) -> None:
    session = change.session(ask.session)
    if decision.option == "accept" and session.merge_request:
        id = change.send(session, InboxMessage.model_validate_json(ask.about["message"]))
        request = escalations.released(session.merge_request, ask.about["event"], id)
        sessions.save(change, session.but(merge_request=request))


DUTY = Duty(
    reconcile(_look, lambda record: isinstance(record, Session) and record.merge_request),
    effects={"escalation": _escalation, "held_feedback": _held},
)
