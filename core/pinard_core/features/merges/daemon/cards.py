"""A merge request's card: drawing it, and what a click on it does."""

from pinard_core.daemon.context import Duty
from pinard_core.features.asks.daemon.asks import open_ask
from pinard_core.features.merges.asks import CIRCUIT_BREAKER, NEEDS_APPROVAL
from pinard_core.features.merges.model import batches, merge_state, words
from pinard_core.features.merges.model.batches import MergeCard
from pinard_core.features.sessions.daemon import sessions
from pinard_core.model.asks import Ask, Decision
from pinard_core.model.cards import Part
from pinard_core.model.messages import InboxMessage
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change


def open_card(change: Change, session: Session, parts: tuple[Part, ...]) -> None:
    title = f"Ready to merge into {session.target}: {session.title}"
    open_ask(change, session, NEEDS_APPROVAL, title, parts, _details(change, session))


def redraw(change: Change, session: Session, ask: Ask, parts: tuple[Part, ...]) -> None:
    change.save(ask.with_details(_details(change, session, MergeCard.of(ask))).but(parts=parts))


def _clicked(change: Change, ask: Ask, decided: Ask, name: str) -> str:
    """Returns what is still wanted, if the approval was not the last. A refusal changes nothing."""
    session, decision = change.session(ask.session), decided.decision
    request = session.request.but(looked=MergeCard.of(ask).commit)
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


def _details(change: Change, session: Session, before: MergeCard | None = None) -> MergeCard:
    request, line = session.request, batches.line(session)
    needed, files = request.quorum, request.inspection and request.inspection.files
    return MergeCard(
        commit=request.seen.head,
        target=session.target,
        shown=merge_state.shown(request),
        line=line,
        files=tuple(files.text.splitlines()) if files else (),
        mark=before.mark if before and before.line == line else int(change.id),
        people=tuple(name for name in needed.eligible or () if not needed.objection(request.votes, name)),
    )


def _retry(change: Change, ask: Ask, decision: Decision) -> None:
    session = change.session(ask.session)
    sessions.save(change, session.but(merge_request=merge_state.retried(session.request)))


DUTY = Duty(effects={CIRCUIT_BREAKER.name: _retry}, votes={NEEDS_APPROVAL.name: _clicked})
