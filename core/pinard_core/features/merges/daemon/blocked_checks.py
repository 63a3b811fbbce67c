"""Asks a person about checks that could not be set up, or that would run an agent's code unconfined."""

from collections.abc import Sequence

from pinard_core.daemon.context import Duty
from pinard_core.features.asks.daemon.asks import open_ask, open_asks
from pinard_core.features.asks.model.refused_hosts import offering_hosts
from pinard_core.features.grants.daemon import grants
from pinard_core.features.grants.model import asked_for
from pinard_core.features.merges.asks import (
    RUN_CHECKS,
    SETUP_FAILED,
    BlockedChecks,
    FailedSetup,
    UnconfinedChecks,
)
from pinard_core.features.merges.model import words
from pinard_core.features.sessions.daemon import sessions
from pinard_core.model.asks import Ask, Decision, kinds
from pinard_core.model.forge import Errand, FileChange, Pipeline
from pinard_core.model.messages import InboxMessage
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change

# The key of a session's grant to run its checks unconfined.
_GRANT = "run_checks"
_GRANTED = "run its checks unconfined"


def may_run(session: Session, pipeline: Pipeline) -> bool:
    """Whether it is blocked, and a person has told it to run."""
    told = session.merge_request is not None and session.merge_request.unblocked == pipeline.id
    return bool(pipeline.blocked) and (
        told or (pipeline.blocked == "run_checks" and _GRANT in session.grants)
    )


def ask_once(change: Change, session: Session, log: str, files: Sequence[FileChange]) -> None:
    seen = session.request.seen
    kind = kinds()[seen.pipeline.blocked]
    if open_asks(change, kind, session.id):
        return
    title, parts = words.blocked_ask(session, seen, log, files)
    details = (
        FailedSetup(commit=seen.head, pipeline=seen.pipeline.id, message=words.setup_message(seen, log))
        if kind is SETUP_FAILED
        else UnconfinedChecks(commit=seen.head, pipeline=seen.pipeline.id, key=_GRANT, deed=_GRANTED)
    )
    change.save(offering_hosts(open_ask(change, session, kind, title, parts, details), log))


def _decided(change: Change, ask: Ask, decision: Decision) -> None:
    session = change.session(ask.session)
    if decision.option == "send":
        message = InboxMessage(type=ask.kind, message=FailedSetup.of(ask).message, sender=decision.by)
        errand = {change.send(session, message): Errand(kind="setup")}
        sessions.amend_request(change, session, errands=session.request.errands | errand)
    else:
        sessions.amend_request(change, session, unblocked=BlockedChecks.of(ask).pipeline)
    if decision.option == "always":
        grant = asked_for(ask, session, decision.by, change.now).but(detail="")
        grants.give(change, grant, decision.surface)


DUTY = Duty(effects={SETUP_FAILED.name: _decided, RUN_CHECKS.name: _decided})
