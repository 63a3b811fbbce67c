"""A merge request's card: drawing it, and what a click on it does."""

from pinard_core.daemon.context import Duty
from pinard_core.features.asks.daemon.asks import open_ask
from pinard_core.features.merges.model import batches, merge_state, words
from pinard_core.features.merges.model.batches import KIND
from pinard_core.features.sessions.daemon import sessions
from pinard_core.model.asks import Ask, Decision
from pinard_core.model.cards import Part
from pinard_core.model.forge import MergeRequest
from pinard_core.model.messages import InboxMessage
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change


def open_card(change: Change, session: Session, parts: tuple[Part, ...]) -> None:
    title = f"Ready to merge into {session.target}: {session.title}"
    open_ask(change, session, KIND, title, parts, origin=None, **_about(change, session, {}))


def redraw(change: Change, session: Session, ask: Ask, parts: tuple[Part, ...]) -> None:
    change.save(ask.but(parts=parts, about=_about(change, session, ask.about)))


def _clicked(change: Change, ask: Ask, decided: Ask, name: str) -> str:
    """Returns what is still wanted, if the approval was not the last. A refusal changes nothing."""
    session, decision = change.session(ask.session), decided.decision
    request = _request(session).but(looked=ask.about["commit"])
    if decision and decision.option == "approve":
        request = merge_state.voted(request, name)
        if not request.approval:
            change.save(session := session.but(merge_request=request))
            tally = words.quorum_part(request)
            redraw(change, session, ask, tuple(tally if p.label == tally.label else p for p in ask.parts))
            return f"Your approval is counted. {tally.text}"
    elif decision:
        text = f"{name} asks for changes before this is merged:\n\n{decision.text}"
        sent = change.send(session, InboxMessage(message=text, sender=name))
        request = request.but(change_request=sent, approval=None, endorsers=(), votes=())
    change.save(decided)
    sessions.save(change, session.but(merge_request=request))
    return ""


def _about(change: Change, session: Session, before: dict[str, str]) -> dict[str, str]:
    request, line = _request(session), batches.line(session)
    needed = request.quorum
    wanted = (name for name in needed.eligible or () if not needed.objection(request.votes, name))
    return {
        "commit": request.seen.head,
        "target": session.target,
        "shown": merge_state.shown(request),
        "line": line,
        "files": files.text if (files := request.inspection and request.inspection.files) else "",
        "mark": before["mark"] if before.get("line") == line else change.id,
        "people": "\n".join(wanted),
    }


def _request(session: Session) -> MergeRequest:
    assert session.merge_request
    return session.merge_request


def _breaker(change: Change, ask: Ask, decision: Decision) -> None:
    session = change.session(ask.session)
    assert session.merge_request
    if decision.option == "kill":
        sessions.end(change, session, "killed")
    else:
        sessions.save(change, session.but(merge_request=merge_state.retried(session.merge_request)))


DUTY = Duty(effects={"circuit_breaker": _breaker}, votes={KIND: _clicked})
