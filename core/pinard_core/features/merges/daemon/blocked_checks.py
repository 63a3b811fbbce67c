"""Asks a person about checks that could not be set up, or that would run an agent's code unconfined."""

from collections.abc import Sequence

from pinard_core.daemon.context import Duty
from pinard_core.features.asks.daemon.asks import is_asked, open_ask
from pinard_core.features.asks.model.refused_hosts import offering_hosts
from pinard_core.features.grants.daemon import grants
from pinard_core.features.grants.model import asked_for
from pinard_core.features.merges.model import words
from pinard_core.features.sessions.daemon import sessions
from pinard_core.model.asks import Ask, Decision
from pinard_core.model.forge import Errand, FileChange, Pipeline
from pinard_core.model.messages import InboxMessage
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change

# The key of a session's grant to run its checks unconfined.
_GRANT = "run_checks"


def may_run(session: Session, pipeline: Pipeline) -> bool:
    """Whether it is blocked, and a person has told it to run."""
    told = session.merge_request is not None and session.merge_request.unblocked == pipeline.id
    return bool(pipeline.blocked) and (
        told or (pipeline.blocked == "run_checks" and _GRANT in session.grants)
    )


def ask_once(change: Change, session: Session, log: str, files: Sequence[FileChange]) -> None:
    assert session.merge_request
    seen = session.merge_request.seen
    kind = seen.pipeline.blocked
    if is_asked(change, session, kind):
        return
    title, parts = words.blocked_ask(session, seen, log, files)
    about = {"commit": seen.head, "pipeline": seen.pipeline.id}
    if kind == "setup_failed":
        about["message"] = words.setup_message(seen, log)
    else:
        about |= {"key": _GRANT, "deed": "run its checks unconfined"}
    change.save(offering_hosts(open_ask(change, session, kind, title, parts, None, **about), log))


def _decided(change: Change, ask: Ask, decision: Decision) -> None:
    session = change.session(ask.session)
    request = session.merge_request
    assert request
    if decision.option == "kill":
        sessions.end(change, session, "killed")
    elif decision.option == "send":
        id = change.send(
            session, InboxMessage(type=ask.kind, message=ask.about["message"], sender=decision.by)
        )
        errands = request.errands | {id: Errand(kind="setup")}
        sessions.save(change, session.but(merge_request=request.but(errands=errands)))
    else:
        sessions.save(change, session.but(merge_request=request.but(unblocked=ask.about["pipeline"])))
        if decision.option == "always":
            grant = asked_for(ask, session, decision.by, change.now).but(detail="")
            grants.give(change, grant, decision.surface)


DUTY = Duty(effects={"setup_failed": _decided, "run_checks": _decided})
