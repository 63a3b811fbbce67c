"""Turns each step of the merge-request rules into events, asks and messages, unless an incident takes it."""

from typing import Any, NamedTuple

from pinard_core.config.reactions import Route
from pinard_core.config.schema import Vigne
from pinard_core.features.asks.daemon.asks import open_ask, open_asks
from pinard_core.features.incidents.daemon import gather, many_failed, target_failed
from pinard_core.features.incidents.model import (
    Failure,
    Incident,
    bound_for,
    cause_of,
    fingerprint,
    incident_of,
)
from pinard_core.features.merges.asks import CIRCUIT_BREAKER, HELD_FEEDBACK, NEEDS_APPROVAL, HeldFeedback
from pinard_core.features.merges.daemon import cards
from pinard_core.features.merges.model import comments, words
from pinard_core.features.merges.model.review import Action, Policy, Step
from pinard_core.features.people.daemon import trust
from pinard_core.features.sessions.daemon import sessions
from pinard_core.model import events
from pinard_core.model.forge import Checks, FileChange, MergeRequest
from pinard_core.model.messages import InboxMessage
from pinard_core.model.sessions import Session
from pinard_core.model.text import plural
from pinard_core.store.change import Change

Facts = dict[str, Any]


class Fetched(NamedTuple):
    """What was fetched from the forge because a step needs it."""

    log: str
    files: list[FileChange]


def carry_out(
    change: Change, session: Session, vigne: Vigne, policy: Policy, action: Action, fetched: Fetched
) -> None:
    if not _joins_incident(change, session, vigne, action, fetched.log):
        _Reporter(change, session, vigne, policy, action, fetched).tell()


class _Reporter(NamedTuple):
    change: Change
    session: Session
    vigne: Vigne
    policy: Policy
    action: Action
    fetched: Fetched

    @property
    def request(self) -> MergeRequest:
        return self.session.request

    @property
    def facts(self) -> Facts:
        seen = self.request.seen
        return {"mr": seen.number, "repo": self.vigne.repo, "url": seen.url, "commit": seen.head}

    def tell(self) -> None:
        change, session, seen = self.change, self.session, self.request.seen
        match self.action.step:
            case Step.OPENED:
                self._announce(events.MrOpened(**self.facts, card=words.opened_card(session, seen)))
            case Step.PASSED:
                change.emit(session, events.PipelinePassed(**self.facts))
            case Step.FAILED:
                self._failed()
            case Step.REVIEW | Step.BOT_REVIEW | Step.HOLD:
                self._review()
            case Step.CONFLICT:
                event = events.MergeConflict(
                    **self.facts, card=words.conflict_card(session, self.action.route)
                )
                self._feed_back(event, words.conflict_message(session, self._advice(event.type)))
            case Step.TRIPPED:
                self._tripped()
            case Step.BLOCKED:
                cards.ask_about_checks(change, session, self.fetched.log, self.fetched.files)
            case Step.ASK | Step.REDRAW:
                self._ask()
            case Step.MERGED:
                self._merged()
            case Step.CLOSED:
                self._announce(events.MrClosed(**self.facts, card=words.closed_card(seen)))
            case Step.AFTER_MERGE:
                self._after_merge()
            case Step.FINISH:
                sessions.end(change, session, "merged" if seen.state == "merged" else "mr_closed")

    def _failed(self) -> None:
        request, log, limit = self.request, self.fetched.log, self.policy.most_failures
        facts: Facts = self.facts | {"url": request.seen.pipeline.url or request.seen.url}
        card = words.failure_card(request, log, limit, self.action.route)
        event = events.PipelineFailed(**facts, attempt=request.failures, max=limit, card=card)
        self._feed_back(event, words.failure_message(request.seen, log, self._advice(event.type)))

    def _tripped(self) -> None:
        failures, parts = self.request.failures, words.breaker_parts(self.request, self.fetched.log)
        self.change.emit(self.session, events.CircuitBreaker(**self.facts, fail_count=failures))
        title = f"The checks failed {failures} times in a row" if failures > 1 else "The checks failed"
        open_ask(self.change, self.session, CIRCUIT_BREAKER, title, parts)

    def _ask(self) -> None:
        change, session = self.change, self.session
        parts = words.approval_parts(session, self.request)
        parts = words.noted(parts, self._advice("needs_approval"))
        if shown := open_asks(change, NEEDS_APPROVAL, session.id):
            cards.redraw(change, session, shown[0], parts)
        elif self.action.step is Step.ASK:
            change.emit(session, events.NeedsApproval(**self.facts))
            cards.open_card(change, session, parts)

    def _merged(self) -> None:
        approval, id = self.request.approval, self.session.id
        kind = events.AutoMerged if approval and approval.automatic else events.MrMerged
        self._announce(kind(**self.facts, card=words.merged_card(self.session, self.request)), "mr_merged")
        if approval and approval.by_reaction:
            self.change.audit(approval.by, "daemon", "merge_reaction", id, self.request.seen.head)
        elif approval and approval.automatic:
            self.change.audit(approval.by, self.vigne.scm, "auto_merge", id, self.request.seen.head)

    def _review(self) -> None:
        number, batch, step = self.request.seen.number, self.action.comments, self.action.step
        kind = events.BotComment if step is Step.BOT_REVIEW else events.ReviewComment
        text = comments.message(number, batch, self._advice(kind.type))
        card = comments.card(number, batch, Route.AGENT if step is Step.HOLD else self.action.route)
        event = kind(**self.facts, message=text, notes=comments.notes(batch), card=card)
        if step is Step.HOLD:
            # No event either: other agents read those.
            title = f"{batch[0].author} wrote {plural(len(batch), 'comment')} on !{number}"
            written = "\n\n".join(map(comments.written, batch))
            trust.hold(self.change, self.session, self._message(event, text), title, written)
        else:
            self._feed_back(event, text)

    def _after_merge(self) -> None:
        session, run, tag, log = self.session, self.action.pipeline, self.action.tag, self.fetched.log
        assert run
        # The local forge tests the merged result beforehand, and the thread has heard of that run.
        told = run == self.request.seen.pipeline
        card = None if told else words.after_merge_card(session, run, tag, log, self.action.route)
        facts: Facts = self.facts | {"url": run.url, "card": card}
        if run.checks is Checks.FAILED:
            failed = events.TagPipelineFailed(**facts, tag=tag) if tag else events.MainPipelineFailed(**facts)
            self._feed_back(failed, words.after_merge_message(session, tag, log, self._advice(failed.type)))
        else:
            passed = events.TagPipelinePassed(**facts, tag=tag) if tag else events.MainPipelinePassed(**facts)
            self.change.emit(session, passed)

    def _feed_back(self, event: events.ForgeEvent, text: str) -> None:
        change, session, message = self.change, self.session, self._message(event, text)
        match self.action.route:
            case Route.AGENT:
                change.emit(session, event)
                change.send(session, message)
            case Route.PEOPLE:
                self._announce(event)
            case Route.HELD:
                assert event.card
                parts = (words.held_part(self.request.sent.get(event.type, 0)), *event.card.parts)
                details = HeldFeedback(event=event.type, commit=event.commit, message=message)
                open_ask(change, session, HELD_FEEDBACK, event.card.title, parts, details)

    def _announce(self, event: events.ForgeEvent, row: str = "") -> None:
        """Tell people only, so the reaction's message is for them."""
        if card := event.card:
            event = event.but(card=card.but(parts=words.noted(card.parts, self._advice(row or event.type))))
        self.change.emit(self.session, event)

    def _advice(self, event: str) -> str:
        return self.policy.reaction(event).message.strip()

    def _message(self, event: events.ForgeEvent, text: str) -> InboxMessage:
        fields = event.model_dump(mode="json", exclude={"card"})
        fields |= {"id": self.action.message, "type": event.type, "message": text, "from": "daemon"}
        if self.request.seen.state == "merged" and self.session.work.head in self.request.heads:
            # The workspace knows what was merged by its own commit, which the forge may have rebased.
            fields["commit"] = self.session.work.head
        return InboxMessage.model_validate(fields | {"project": self.session.vigne})


def _joins_incident(change: Change, session: Session, vigne: Vigne, action: Action, log: str) -> bool:
    """Whether an incident has taken the action, so that nobody else is to hear of it."""
    if not vigne.incidents.enabled or not (failure := _failure(change, session, action, log)):
        return False
    change.save(failure)
    incident = incident_of(change.live(Incident).values(), failure.cause)
    alike = sum(other.cause == failure.cause for other in change.live(Failure).values())
    company = len(bound_for(change.live(Session).values(), session.vigne, session.target)) > 1
    if failure.errand and company:
        incident = target_failed(change, session.vigne, session.target, log, suspect=session.id)
    elif not incident and alike >= vigne.incidents.sessions:
        incident = many_failed(change, session.vigne, session.target, log)
    if incident and incident.takes(session.id):
        gather(change, incident)
        return True
    change.save(failure.but(sent=action.step is not Step.TRIPPED))
    return False


def _failure(change: Change, session: Session, action: Action, log: str) -> Failure | None:
    run = action.pipeline
    for_the_agent = (
        action.step in (Step.FAILED, Step.TRIPPED, Step.AFTER_MERGE) and action.route is Route.AGENT
    )
    if not (for_the_agent and run and run.checks is Checks.FAILED and not action.tag and fingerprint(log)):
        return None
    failure = Failure(
        id=session.id, cause=cause_of(session.vigne, session.target, log), pipeline=run.id, log=log
    )
    if action.step is Step.AFTER_MERGE:
        return failure.but(errand=action.message)
    before = change.live(Failure).get(session.id)
    return failure.but(counted=1 + (before.counted if before and before.cause == failure.cause else 0))
