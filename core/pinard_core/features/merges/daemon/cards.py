"""The cards about a merge and its checks: drawing them, and what a click on one does."""

from collections.abc import Sequence

from pinard_core.daemon.context import Duty
from pinard_core.features.asks.daemon.asks import open_ask, open_asks
from pinard_core.features.asks.model.refused_hosts import offering_hosts
from pinard_core.features.descriptions.model.text import current
from pinard_core.features.grants.daemon import grants
from pinard_core.features.grants.model import asked_for
from pinard_core.features.merges import asks
from pinard_core.features.merges.model import batches, merge_state, words
from pinard_core.features.merges.model.batches import MergeCard
from pinard_core.features.merges.model.flags import masked
from pinard_core.features.sessions.daemon import sessions
from pinard_core.model.asks import Ask, Decision, kinds
from pinard_core.model.cards import Part
from pinard_core.model.forge import Errand, Evidence, FileChange, Pipeline
from pinard_core.model.messages import InboxMessage
from pinard_core.model.sessions import Session
from pinard_core.model.text import headline
from pinard_core.store.change import Change

# The key of a session's grant to run its checks unconfined.
_GRANT = "run_checks"
_GRANTED = "run its checks unconfined"


def open_card(change: Change, session: Session, parts: tuple[Part, ...]) -> None:
    said = current(session)
    title = f"Ready to merge into {session.target}: {masked(headline(said.title)) if said else session.title}"
    ask = open_ask(change, session, asks.NEEDS_APPROVAL, title, parts, _details(change, session))
    change.save(ask.but(variants=_options(session)))


def redraw(change: Change, session: Session, ask: Ask, parts: tuple[Part, ...]) -> None:
    ask = ask.with_details(_details(change, session, MergeCard.of(ask)))
    change.save(ask.but(parts=parts, variants=_options(session)))


def _options(session: Session) -> dict[str, str]:
    evidence = session.request.evidence_now.values()
    return {name: label for each in evidence for name, label in each.options.items()}


def show_evidence(change: Change, id: str, name: str, evidence: Evidence) -> None:
    """Put evidence on a session's merge card, unless a newer commit's has taken its place."""
    session = change.session(id)
    request = session.request
    known = request.evidence.get(name)
    if not known or evidence.commit in (known.commit, request.seen.head):
        sessions.amend_request(change, session, evidence=request.evidence | {name: evidence})


def _clicked(change: Change, ask: Ask, decided: Ask, name: str) -> str:
    """Act on a click. Returns what is still wanted after an approval. A refusal changes nothing."""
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
    states = {name: each.state for name, each in request.evidence_now.items()}
    return MergeCard(
        new_tests=states.get("new_tests", "none"),
        review=states.get("review", "none"),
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


def may_run(session: Session, pipeline: Pipeline) -> bool:
    """Whether it is blocked, and a person has told it to run."""
    told = session.merge_request is not None and session.merge_request.unblocked == pipeline.id
    return bool(pipeline.blocked) and (
        told or (pipeline.blocked == "run_checks" and _GRANT in session.grants)
    )


def ask_about_checks(change: Change, session: Session, log: str, files: Sequence[FileChange]) -> None:
    """Ask once about checks that could not be set up, or that would run an agent's code unconfined."""
    seen = session.request.seen
    kind = kinds()[seen.pipeline.blocked]
    if open_asks(change, kind, session.id):
        return
    title, parts = words.blocked_ask(session, seen, log, files)
    details = (
        asks.FailedSetup(commit=seen.head, pipeline=seen.pipeline.id, message=words.setup_message(seen, log))
        if kind is asks.SETUP_FAILED
        else asks.UnconfinedChecks(commit=seen.head, pipeline=seen.pipeline.id, key=_GRANT, deed=_GRANTED)
    )
    change.save(offering_hosts(open_ask(change, session, kind, title, parts, details), log))


def _checks_decided(change: Change, ask: Ask, decision: Decision) -> None:
    session = change.session(ask.session)
    if decision.option == "send":
        message = InboxMessage(type=ask.kind, message=asks.FailedSetup.of(ask).message, sender=decision.by)
        errand = {change.send(session, message): Errand(kind="setup")}
        sessions.amend_request(change, session, errands=session.request.errands | errand)
    else:
        sessions.amend_request(change, session, unblocked=asks.BlockedChecks.of(ask).pipeline)
    if decision.option == "always":
        grant = asked_for(ask, session, decision.by, change.now).but(detail="")
        grants.give(change, grant, decision.surface)


DUTY = Duty(
    effects={
        asks.CIRCUIT_BREAKER.name: _retry,
        asks.SETUP_FAILED.name: _checks_decided,
        asks.RUN_CHECKS.name: _checks_decided,
    },
    votes={asks.NEEDS_APPROVAL.name: _clicked},
)
