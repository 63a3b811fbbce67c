"""Turns each step of the merge-request rules into events, asks, and messages for the agent."""

from typing import Any, NamedTuple

from pinard_core.config.schema import Vigne
from pinard_core.daemon import sessions
from pinard_core.daemon.asks import open_ask
from pinard_core.daemon.change import Change
from pinard_core.model import events
from pinard_core.model import review_words as words
from pinard_core.model.forge import FileChange
from pinard_core.model.messages import InboxMessage
from pinard_core.model.review import Step
from pinard_core.model.sessions import Session


class Evidence(NamedTuple):
    """What was fetched from the forge because a step needs it."""

    log: str
    files: list[FileChange]


def carry_out(change: Change, session: Session, vigne: Vigne, step: Step, evidence: Evidence) -> None:
    request = session.merge_request
    assert request
    seen, limit = request.seen, vigne.circuit_breaker
    facts: dict[str, Any] = {"mr": seen.number, "repo": vigne.repo, "url": seen.url, "commit": seen.head}
    match step:
        case Step.OPENED:
            change.emit(session, events.MrOpened(**facts, card=words.opened_card(session, seen)))
        case Step.PASSED:
            change.emit(session, events.PipelinePassed(**facts))
        case Step.FAILED:
            card = words.failure_card(request, evidence.log, limit)
            failed = events.PipelineFailed(**facts, attempt=request.failures, max=limit, card=card)
            _feed_back(change, session, failed, words.failure_message(seen, evidence.log))
        case Step.CONFLICT:
            conflict = events.MergeConflict(**facts, card=words.conflict_card(session))
            _feed_back(change, session, conflict, words.conflict_message(session))
        case Step.TRIPPED:
            change.emit(session, events.CircuitBreaker(**facts, fail_count=request.failures))
            title = f"The checks failed {request.failures} times in a row"
            open_ask(change, session, "circuit_breaker", title, words.breaker_parts(request, evidence.log))
        case Step.ASK:
            change.emit(session, events.NeedsApproval(**facts))
            title = f"Ready to merge into {session.target}: {session.title}"
            parts = words.approval_parts(session, request, evidence.files)
            open_ask(change, session, "needs_approval", title, parts, commit=seen.head)
        case Step.MERGED:
            change.emit(session, events.MrMerged(**facts, card=words.merged_card(session, request)))
        case Step.CLOSED:
            change.emit(session, events.MrClosed(**facts, card=words.closed_card(seen)))
        case Step.FINISH:
            sessions.end(change, session, "merged" if seen.state == "merged" else "mr_closed")


def _feed_back(change: Change, session: Session, event: events.ForgeEvent, text: str) -> None:
    change.emit(session, event)
    fields = event.model_dump(exclude={"id", "card"})
    fields |= {"type": event.type, "message": text, "from": "daemon", "project": session.vigne}
    change.send(session, InboxMessage.model_validate(fields))
