"""Turns each step of the merge-request rules into events, asks, and messages for the agent."""

from typing import Any, NamedTuple

from pinard_core.config.schema import Vigne
from pinard_core.daemon import sessions, trust
from pinard_core.daemon.asks import open_ask
from pinard_core.daemon.change import Change
from pinard_core.model import comments, events
from pinard_core.model import review_words as words
from pinard_core.model.asks import Ask
from pinard_core.model.forge import Checks, FileChange
from pinard_core.model.messages import InboxMessage
from pinard_core.model.review import Deed, Step
from pinard_core.model.sessions import Session
from pinard_core.model.text import plural

Facts = dict[str, Any]


class Evidence(NamedTuple):
    """What was fetched from the forge because a step needs it."""

    log: str
    files: list[FileChange]


def carry_out(change: Change, session: Session, vigne: Vigne, deed: Deed, evidence: Evidence) -> None:
    request = session.merge_request
    assert request
    seen, limit = request.seen, vigne.circuit_breaker
    facts: Facts = {"mr": seen.number, "repo": vigne.repo, "url": seen.url, "commit": seen.head}
    match deed.step:
        case Step.OPENED:
            change.emit(session, events.MrOpened(**facts, card=words.opened_card(session, seen)))
        case Step.PASSED:
            change.emit(session, events.PipelinePassed(**facts))
        case Step.FAILED:
            card = words.failure_card(request, evidence.log, limit)
            facts["url"] = seen.pipeline.url or seen.url
            failed = events.PipelineFailed(**facts, attempt=request.failures, max=limit, card=card)
            _feed_back(change, session, deed, failed, words.failure_message(seen, evidence.log))
        case Step.REVIEW | Step.HOLD:
            _review(change, session, deed, facts)
        case Step.CONFLICT:
            conflict = events.MergeConflict(**facts, card=words.conflict_card(session))
            _feed_back(change, session, deed, conflict, words.conflict_message(session))
        case Step.TRIPPED:
            change.emit(session, events.CircuitBreaker(**facts, fail_count=request.failures))
            title = f"The checks failed {request.failures} times in a row"
            open_ask(change, session, "circuit_breaker", title, words.breaker_parts(request, evidence.log))
        case Step.ASK | Step.REDRAW:
            _ask(change, session, deed, evidence, facts)
        case Step.MERGED:
            kind = events.AutoMerged if request.approval and request.approval.automatic else events.MrMerged
            change.emit(session, kind(**facts, card=words.merged_card(session, request)))
            if request.approval and request.approval.automatic:
                change.audit(request.approval.by, vigne.scm, "auto_merge", session.id, seen.head)
        case Step.CLOSED:
            change.emit(session, events.MrClosed(**facts, card=words.closed_card(seen)))
        case Step.AFTER_MERGE:
            _after_merge(change, session, deed, evidence.log, facts)
        case Step.FINISH:
            sessions.end(change, session, "merged" if seen.state == "merged" else "mr_closed")


def _ask(change: Change, session: Session, deed: Deed, evidence: Evidence, facts: Facts) -> None:
    assert session.merge_request
    parts = words.approval_parts(session, session.merge_request, evidence.files)
    shown = (a for a in change.live(Ask).values() if (a.session, a.kind) == (session.id, "needs_approval"))
    if ask := next(shown, None):
        change.save(ask.but(parts=parts))
    elif deed.step is Step.ASK:
        change.emit(session, events.NeedsApproval(**facts))
        title = f"Ready to merge into {session.target}: {session.title}"
        about = {"commit": facts["commit"], "target": session.target}
        open_ask(change, session, "needs_approval", title, parts, **about)


def _review(change: Change, session: Session, deed: Deed, facts: Facts) -> None:
    number, batch = facts["mr"], deed.comments
    text, card = comments.message(number, batch), comments.card(number, batch)
    event = events.ReviewComment(**facts, message=text, notes=comments.notes(batch), card=card)
    if deed.step is Step.REVIEW:
        _feed_back(change, session, deed, event, text)
    else:
        # No event either: other agents read those.
        title = f"{batch[0].author} wrote {plural(len(batch), 'comment')} on !{number}"
        written = "\n\n".join(map(comments.written, batch))
        trust.hold(change, session, _message(session, deed, event, text), title, written)


def _after_merge(change: Change, session: Session, deed: Deed, log: str, facts: Facts) -> None:
    run, tag = deed.pipeline, deed.tag
    assert run
    assert session.merge_request
    # The local forge tests the merged result beforehand, and the thread has heard of that run.
    card = (
        None if run == session.merge_request.seen.pipeline else words.after_merge_card(session, run, tag, log)
    )
    facts = facts | {"url": run.url, "card": card}
    if run.checks is Checks.FAILED:
        failed = events.TagPipelineFailed(**facts, tag=tag) if tag else events.MainPipelineFailed(**facts)
        _feed_back(change, session, deed, failed, words.after_merge_message(session, tag, log))
    else:
        passed = events.TagPipelinePassed(**facts, tag=tag) if tag else events.MainPipelinePassed(**facts)
        change.emit(session, passed)


def _feed_back(change: Change, session: Session, deed: Deed, event: events.ForgeEvent, text: str) -> None:
    change.emit(session, event)
    change.send(session, _message(session, deed, event, text))


def _message(session: Session, deed: Deed, event: events.ForgeEvent, text: str) -> InboxMessage:
    fields = event.model_dump(mode="json", exclude={"card"})
    fields |= {"id": deed.message, "type": event.type, "message": text, "from": "daemon"}
    return InboxMessage.model_validate(fields | {"project": session.vigne})
