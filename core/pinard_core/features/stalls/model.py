"""No silent stall: a session is moving, or done, or waits with a deadline, after which a person is asked.

Every state that is not named here as moving or done has a deadline, so a new state cannot stall unseen.
"""

from collections.abc import Collection, Iterable
from datetime import timedelta
from typing import NamedTuple

from pinard_core.config.durations import span
from pinard_core.features.merges.model.merge_state import may_rerun, needs_opening
from pinard_core.features.merges.model.words import link_parts
from pinard_core.features.stalls.asks import CHECKS_STALLED, STALLED
from pinard_core.model.asks import Ask, Kind
from pinard_core.model.cards import Part
from pinard_core.model.forge import Checks, MergeRequest
from pinard_core.model.lifecycle import silent
from pinard_core.model.sessions import Runtime, Session, State
from pinard_core.model.text import clip

# Long enough for a message that is on its way to start a turn.
_MOMENT = 5
_SOON = 15 * 60
_HOUR = 60 * 60
_DAY = 24 * _HOUR
_STEER = "Reply in the thread to steer the agent."
_STATUS = "`pinard status` shows any problem."


class Wait(NamedTuple):
    """What a session waits for, and for how long it may."""

    # The clock runs, and the ask stays open, for as long as this stays the same.
    key: str
    seconds: float
    title: str
    advice: str
    kind: Kind = STALLED


class Patience(NamedTuple):
    """What the configuration says."""

    stuck_seconds: float = _SOON
    # The events that a reaction tells people of, in place of the agent.
    notified: Collection[str] = ()


def wait_of(session: Session, patience: Patience) -> Wait | None:
    """What the session waits for. None if it is moving or done."""
    if session.ended:
        return None
    if session.runtime is Runtime.STOPPING:
        return Wait("stopping", _SOON, "It has not stopped", f"Its machine may be away. {_STATUS}")
    if silent(session):
        advice = f"`interrupt {session.id}` stops the turn."
        return Wait("silent", patience.stuck_seconds, "The agent is still silent", advice)
    if session.state is State.WORKING:
        # A turn that falls silent becomes stuck.
        return None
    if session.holds:
        return Wait("held", _DAY, "It is still held", " ".join(session.holds.values()))
    if session.runtime is Runtime.QUEUED:
        return Wait("queued", _DAY, "It has found no free worker", f"`why {session.id}` says what it needs.")
    if session.state in (State.NOT_STARTED, State.DETECTING) or session.runtime is Runtime.STARTING:
        return Wait("starting", _HOUR, "Its worker has not come up", session.detail or _STATUS)
    if session.state is not State.IDLE:
        return Wait(session.state, _SOON, "It cannot go on by itself", session.detail or _STEER)
    if session.planning:
        # A turn that failed or was interrupted has said so in the thread.
        seconds = _MOMENT if session.last_turn == "finished" else _HOUR
        return Wait("plan", seconds, "It has no plan to start on", "Reply in the thread to get one.")
    return _of_work(session, patience)


def _of_work(session: Session, patience: Patience) -> Wait | None:
    work, request = session.work, session.merge_request
    if work.push_error:
        return Wait("unpushed", _SOON, "Its commits have not been pushed", clip(work.push_error, 1000))
    if not (request and request.untracked):
        if needs_opening(session):
            return Wait("unopened", _SOON, "Its merge request could not be opened", _STATUS)
        if request and request.seen.state == "open":
            wait = _of_request(session, request, patience)
            return wait._replace(key=f"{wait.key} {request.seen.head} {work.head}")
        if request and "end" not in request.reported:
            return Wait(
                "merged", 3 * _HOUR, "The checks that follow the merge have not ended", _look(request)
            )
    if session.last_turn == "failed":
        return Wait("turn_failed", _HOUR, "Its last turn failed", "Reply in the thread to try again.")
    if work.uncommitted:
        return Wait(
            "uncommitted", _HOUR, "It left changes uncommitted", f"`commit {session.id}` commits them."
        )
    return None


def _of_request(session: Session, request: MergeRequest, patience: Patience) -> Wait:
    seen, run = request.seen, request.seen.pipeline

    # A forge takes a while to show a push.
    at_once = _MOMENT if seen.head == session.work.head else _SOON

    def once_told(event: str) -> float:
        return _HOUR if event in patience.notified else at_once

    if session.work.withdrawn:
        advice = f"Its merge request still has {seen.head[:8]}. {_STEER}"
        return Wait("withdrawn", _MOMENT, "The agent has taken its change back", advice)
    if seen.conflict:
        title = f"It conflicts with {session.target}, and the agent is not mending that"
        return Wait("conflict", once_told("merge_conflict"), title, _STEER)
    if run.checks is Checks.FAILED:
        title = f"The checks failed on {seen.head[:8]}, and the agent has made no new commit"
        advice = f"Their output is in the thread. If the failure was chance, run them again. {_STEER}"
        return Wait(f"failed {run.id}", once_told("pipeline_failed"), title, advice, CHECKS_STALLED)
    if may_rerun(run):
        advice = f"Cancelled, or waiting for a person on the forge: {_names(run.stopped)}."
        return Wait(f"stopped {run.id}", at_once, "The checks have stopped", advice, CHECKS_STALLED)
    if run.awaited:
        advice = f"The forge requires {_names(run.awaited)}. Start that there, or mend the rule."
        return Wait("awaited", _SOON, "A required check has not appeared", advice)
    if run.checks is Checks.RUNNING:
        return Wait("running", 3 * _HOUR, "The checks have not ended", _look(request))
    if seen.draft:
        return Wait("draft", _DAY, "It is still a draft", "Mark it as ready, on the forge.")
    if request.card_is_held:
        # A review has a deadline of its own.
        return Wait("review", _DAY, "Its review has not ended", _STATUS)
    if not request.approval:
        return Wait("unasked", _SOON, "It is green, and nobody is asked to approve it", _STEER)
    if request.approval.queued:
        return Wait("in_line", _DAY, "Its turn in a run of merges has not come", "See to the ones before it.")
    if seen.queued:
        return Wait("in_queue", 3 * _HOUR, "It is still in the forge's queue", _look(request))
    if seen.blockers and not seen.behind:
        advice = "\n".join((*seen.blockers, "The approval is kept, and it merges once that has cleared."))
        return Wait(f"blocked {seen.blockers}", _MOMENT, "It is approved, and cannot merge yet", advice)
    return Wait("merging", _SOON, "It is approved, and has not merged", _look(request))


def is_attended(session: Session, asks: Iterable[Ask]) -> bool:
    """Whether a person has an open ask that stands for it. An incident's names its sessions."""
    return any(ask.policy.holds_up and session.id in (ask.session, *ask.details.sessions) for ask in asks)


def ask_words(session: Session, wait: Wait) -> tuple[str, tuple[Part, ...]]:
    """The ask's title and parts."""
    waited = f", after {span(timedelta(seconds=wait.seconds))}" if wait.seconds >= 60 else ""
    link = link_parts(session.merge_request.seen) if session.merge_request else ()
    return f"{wait.title}{waited}", (Part(text=wait.advice), *link)


def _look(request: MergeRequest) -> str:
    return "Look on the forge: it may want a runner, or a person." if request.seen.url else _STATUS


def _names(names: Iterable[str]) -> str:
    return clip(", ".join(names), 500)
