"""Takes each review from its start to its verdict, by a deadline, and acts on what people do with it."""

import asyncio
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial

from pinard_core.agent_side.tools import Finding
from pinard_core.config.durations import span
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import per_record, reconcile, together
from pinard_core.features.asks.daemon.asks import open_ask
from pinard_core.features.budgets.asks import HOLD as BUDGET
from pinard_core.features.freeze.model import merge_waits
from pinard_core.features.merges.daemon.cards import show_evidence
from pinard_core.features.reviews import model as rules
from pinard_core.features.reviews import views
from pinard_core.features.reviews.asks import FAILED, FINDINGS, Reviewed
from pinard_core.features.reviews.daemon import requests, reviewer
from pinard_core.features.reviews.model import NAME, Review, ReviewRequest
from pinard_core.features.sessions.daemon import sessions
from pinard_core.model.asks import Ask, Decision
from pinard_core.model.cards import Part
from pinard_core.model.errors import PinardError, Refused
from pinard_core.model.events import TurnEnded
from pinard_core.model.messages import InboxMessage
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Runtime, Session, State
from pinard_core.model.text import clip
from pinard_core.store.change import Change
from pinard_core.system.service import pauses

_SENT = "They were sent to the agent, which has not answered yet."


def _look(daemon: Daemon, change: Change) -> datetime | None:
    for review in change.live(Review).values():
        _follow(daemon, change, review)
    reviews = change.live(Review).values()
    reading, reviewed = {r.reviewer for r in reviews if r.stage == "running"}, {r.author for r in reviews}
    for session in change.live(Session).values():
        if session.post == "reviewer" and not (session.id in reading or session.ending):
            sessions.end(change, session, "finished")
        elif session.id not in reviewed and (request := rules.open_request(session)):
            evidence = request.evidence_now.get(NAME)
            if evidence and rules.is_unfinished(evidence):
                requests.begin(change, session, session.started_by)
    return min(filter(None, (review.deadline for review in change.live(Review).values())), default=None)


def _follow(daemon: Daemon, change: Change, review: Review) -> None:
    author = change.session(review.author) if review.author else None
    session = change.session(review.reviewer) if review.stage == "running" else None
    if author and not rules.is_current(review, author):
        change.save(review.but(stage="over"))
    elif review.stage in ("shown", "posting"):
        return
    elif any(each and merge_waits(each) for each in (author, session)):
        # Nothing could merge meanwhile, so the clock starts afresh afterwards.
        change.save(review.but(deadline=None))
    elif session and review.failure:
        _conclude(change, review, review.failure)
    elif session and (session.state is State.STUCK or session.ending or session.ended):
        _conclude(change, review, session.detail or "The reviewer was stopped.")
    elif review.stage == "starting" and author and BUDGET in author.holds:
        _conclude(change, review, "It was not started, as a budget is spent.")
    else:
        _keep_time(change, review, session, reviewer.settings(daemon, review.vigne).timeout_seconds)


def _keep_time(change: Change, review: Review, session: Session | None, seconds: float) -> None:
    allowed = timedelta(seconds=seconds)
    if not review.deadline:
        change.save(review.but(deadline=change.now + allowed))
    elif review.deadline <= change.now and review.stage == "returned":
        _show(change, review.but(fate=_SENT))
    elif review.deadline <= change.now:
        _conclude(change, review, f"It had none after {span(allowed)}. {_hindrance(session)}")


def _hindrance(session: Session | None) -> str:
    if session and session.runtime is Runtime.QUEUED:
        return " ".join(session.holds.values()) or "No worker was free."
    return ""


def _conclude(change: Change, review: Review, failure: str) -> None:
    """Give the verdict to the author or to people. `failure` says why, if there is none."""
    review = review.but(stage="shown", deadline=None, failure=clip(failure.strip(), 500))
    if not review.author:
        _ask(change, review)
    elif rules.goes_back(review, (author := change.session(review.author)).request) and not author.holds:
        _return(change, review, author)
    else:
        _show(change, review)


def _show(change: Change, review: Review) -> None:
    change.save(review := review.but(stage="shown", deadline=None))
    show_evidence(change, review.author, NAME, views.evidence(review))


def _return(change: Change, review: Review, author: Session) -> None:
    count = author.request.sent.get(NAME, 0) + 1
    _send(change, review, review.serious)
    change.tell(author, views.returned(review, count))
    sessions.amend_request(change, author, sent=author.request.sent | {NAME: count})
    change.save(review := review.but(stage="returned"))
    show_evidence(change, author.id, NAME, views.evidence(review))


def _send(change: Change, review: Review, findings: Sequence[Finding]) -> None:
    id, text = f"{review.message}:{change.id}", views.feedback(review, findings)
    change.send(change.session(review.author), InboxMessage(id=id, type="review_findings", message=text))


def _after_turn(daemon: Daemon, change: Change, session: Session, turn: TurnEnded) -> None:
    if session.paid_by:
        payer = change.session(session.paid_by)
        change.save(payer.but(usage=payer.usage.plus(turn.usage)))
    # A freeze interrupts a turn, and takes it up again.
    if turn.outcome == "interrupted" and merge_waits(session):
        return
    for review in change.live(Review).values():
        if (review.reviewer, review.stage) == (session.id, "running"):
            # It is concluded apart, once budgets have counted this turn.
            change.save(review.but(failure=turn.error or "The reviewer ended its turn without giving one."))
        elif rules.answers_in_words(turn, review):
            said = f": “{clip(' '.join(turn.summary.split()), 300)}”" if turn.summary else "."
            _show(change, review.but(fate=f"The agent had them, and made no commit{said}"))


def _on_card(change: Change, ask: Ask) -> Review:
    for review in change.live(Review).values():
        if (
            (review.author, review.stage) == (ask.session, "shown")
            and review.findings
            and not review.dismissed
        ):
            return review
    raise Refused("This commit has no open findings.")


def _send_all(change: Change, ask: Ask, actor: Actor) -> str:
    review = _on_card(change, ask)
    if review.fate == _SENT:
        return "The agent has them already, and has not answered yet."
    _send(change, review, review.findings)
    _show(change, review.but(fate=_SENT))
    return "Sent to the agent."


def _dismiss(change: Change, ask: Ask, actor: Actor) -> str:
    _show(change, _on_card(change, ask).but(dismissed=True, fate=f"Dismissed by {actor.name}."))
    return "The findings are dismissed. That approves nothing."


def _ask(change: Change, review: Review) -> None:
    kind = FAILED if review.verdict == "failed" else FINDINGS
    link = (Part(style="markdown", text=f"[Merge request !{review.number}]({review.url})"),) * bool(
        review.url
    )
    details = Reviewed(review=review.id, vigne=review.vigne, commit=review.commit, people=(review.by,))
    title = f"The review of !{review.number} in {review.vigne}{' failed' * (kind is FAILED)}"
    change.save(review)
    open_ask(change, None, kind, title, (Part(text=views.report(review)), *link), details, review.origin)


def _decided(change: Change, ask: Ask, decision: Decision) -> None:
    if not (review := change.get(Review, Reviewed.of(ask).review)):
        return
    change.save(review.but(stage="posting" if decision.option == "post" else "over", by=decision.by))
    if decision.option == "retry":
        where = review.vigne, review.number, decision.by, review.origin
        requests.request_review(change, *where, ask.id, review.agent, review.model)


async def _work(daemon: Daemon, review: Review) -> None:
    if review.stage == "posting":
        await _post(daemon, review)
        return
    try:
        await reviewer.start(daemon, review)
    except PinardError as error:
        with daemon.store.change() as change:
            _conclude(change, review, daemon.redact(str(error)))


async def _post(daemon: Daemon, review: Review) -> None:
    problem, text = f"review:{review.id}", daemon.redact(views.comment(review, review.by))
    for pause in pauses(1, 300):
        try:
            await daemon.forges.scm(review.vigne).reply(review.number, "", text, review.id)
            break
        except PinardError as error:
            daemon.alerts.note(problem, f"The review of !{review.number} is not posted yet. {error}")
            await asyncio.sleep(pause)
    daemon.alerts.clear(problem)
    with daemon.store.change() as change:
        change.save(review.but(stage="over"))


def _phase(review: Review) -> str | None:
    busy = review.stage == "posting" or (review.stage == "starting" and review.deadline)
    return review.stage if busy else None


DUTY = Duty(
    together(
        reconcile(_look, lambda record: isinstance(record, Review | Session)),
        lambda daemon: per_record(daemon.store, Review, _phase, partial(_work, daemon)),
    ),
    verbs={ReviewRequest.verb: requests.command},
    effects={FINDINGS.name: _decided, FAILED.name: _decided},
    side_effects={"review": requests.clicked, "send": _send_all, "dismiss": _dismiss},
    calls={"review": reviewer.take_findings},
    evidence={NAME: requests.first_evidence},
    after_turn=_after_turn,
)
