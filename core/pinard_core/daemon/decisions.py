"""What follows from a click on an ask."""

from pinard_core.daemon import sessions
from pinard_core.daemon.change import Change
from pinard_core.daemon.context import Daemon
from pinard_core.daemon.duty import Duty
from pinard_core.model import asks, review
from pinard_core.model.asks import Ask, Decision
from pinard_core.model.commands import Decide, Result
from pinard_core.model.forge import Approval
from pinard_core.model.limits import check_message
from pinard_core.model.messages import Control, InboxMessage
from pinard_core.model.names import containing, pick_by_part
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Session


async def decide(daemon: Daemon, change: Change, command: Decide, actor: Actor) -> Result:
    check_message(command.text)
    live = change.live(Ask)
    ended = () if containing(command.ask, live) else daemon.store.ended_ids(Ask)
    ask = change.get(Ask, pick_by_part("ask", command.ask, live, ended))
    assert ask
    ask = asks.decide(ask, actor, command.option, command.text, change.now)
    change.save(ask)
    if not ask.decision:
        return Result(text="Marked as seen. It stays open for a decision.", session=ask.session)
    for duty in daemon.duties:
        if effect := duty.effects.get(ask.kind):
            effect(change, ask, ask.decision)
    return Result(text=ask.outcome, session=ask.session)


def answer_request(
    change: Change, session: Session, request: str, *, allow: bool, timed_out: bool = False
) -> None:
    answer = Control(action="permission", launch=session.launch, request=request, allow=allow)
    change.control(session, answer.but(timed_out=timed_out))


def _permission(change: Change, ask: Ask, decision: Decision) -> None:
    session = change.session(ask.session)
    answer_request(change, session, ask.about["request"], allow=decision.option != "deny")
    if decision.option == "always":
        sessions.save(change, session.but(grants=(*session.grants, ask.about["key"])))
    if decision.text:
        change.send(session, InboxMessage(message=decision.text, sender=decision.by))


def _approval(change: Change, ask: Ask, decision: Decision) -> None:
    session = change.session(ask.session)
    assert session.merge_request
    if decision.option == "approve":
        approval = Approval(commit=ask.about["commit"], by=decision.by)
        request = session.merge_request.but(approval=approval, refusal="")
    else:
        text = f"{decision.by} asks for changes before this is merged:\n\n{decision.text}"
        sent = change.send(session, InboxMessage(message=text, sender=decision.by))
        request = session.merge_request.but(change_request=sent, approval=None, endorsers=())
    sessions.save(change, session.but(merge_request=request))


def _breaker(change: Change, ask: Ask, decision: Decision) -> None:
    session = change.session(ask.session)
    assert session.merge_request
    if decision.option == "kill":
        sessions.end(change, session, "killed")
    else:
        sessions.save(change, session.but(merge_request=review.retried(session.merge_request)))


DUTY = Duty(
    verbs={"decide": decide},
    effects={"permission": _permission, "needs_approval": _approval, "circuit_breaker": _breaker},
)
