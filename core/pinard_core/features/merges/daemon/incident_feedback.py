"""Sorts each failed pipeline as it arrives: a session's own, or part of an incident."""

from pinard_core.config.reactions import Route
from pinard_core.config.schema import Vigne
from pinard_core.features.incidents.daemon import changes
from pinard_core.features.incidents.model import Failure, Incident, bound_for, cause_of, covering, fingerprint
from pinard_core.features.merges.model.review_steps import Deed, Step
from pinard_core.model.forge import Checks
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change


def absorbs(change: Change, session: Session, vigne: Vigne, deed: Deed, log: str) -> bool:
    """Whether an incident has taken the deed, so that nobody else is to hear of it."""
    if not vigne.incidents.enabled or not (failure := _failure(change, session, deed, log)):
        return False
    change.save(failure)
    incident = covering(change.live(Incident).values(), failure.cause)
    alike = sum(other.cause == failure.cause for other in change.live(Failure).values())
    company = len(bound_for(change.live(Session).values(), session.vigne, session.target)) > 1
    if failure.errand and company:
        incident = changes.target_failed(change, session.vigne, session.target, log, suspect=session.id)
    elif not incident and alike >= vigne.incidents.sessions:
        incident = changes.many_failed(change, session.vigne, session.target, log)
    if incident and incident.takes(session.id):
        changes.gather(change, incident)
        return True
    change.save(failure.but(sent=deed.step is not Step.TRIPPED))
    return False


def _failure(change: Change, session: Session, deed: Deed, log: str) -> Failure | None:
    run = deed.pipeline
    for_the_agent = deed.step in (Step.FAILED, Step.TRIPPED, Step.AFTER_MERGE) and deed.route is Route.AGENT
    if not (for_the_agent and run and run.checks is Checks.FAILED and not deed.tag and fingerprint(log)):
        return None
    failure = Failure(
        id=session.id, cause=cause_of(session.vigne, session.target, log), pipeline=run.id, log=log
    )
    if deed.step is Step.AFTER_MERGE:
        return failure.but(errand=deed.message)
    before = change.live(Failure).get(session.id)
    return failure.but(counted=1 + (before.counted if before and before.cause == failure.cause else 0))
