"""Trouble on a merge request that has lasted too long. Its start is saved, so a restart resets no clock."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from pinard_core.model.forge import Checks, MergeRequest, Trouble


def troubles(request: MergeRequest) -> set[str]:
    """The events whose cause is still there."""
    seen = request.seen
    found = {errand.event for errand in request.errands.values() if errand.event}
    # With the breaker tripped, people have been called already.
    if seen.state == "open" and not request.tripped:
        if request.failures and seen.pipeline.checks is not Checks.NONE:
            found.add("pipeline_failed")
        if seen.conflict:
            found.add("merge_conflict")
    return set() if request.untracked else found


def timed(request: MergeRequest, limits: Mapping[str, float], now: datetime) -> MergeRequest:
    """The merge request with a clock for each trouble that has a limit, and for no other."""
    events = sorted(filter(limits.get, troubles(request)))
    return request.but(troubles={event: request.troubles.get(event, Trouble(since=now)) for event in events})


def deadlines(request: MergeRequest, limits: Mapping[str, float]) -> dict[str, datetime]:
    """When each trouble escalates, for a merge request that has been `timed`."""
    waiting = ((event, each) for event, each in request.troubles.items() if not each.escalated)
    return {event: each.since + timedelta(seconds=limits[event]) for event, each in waiting}


def escalated(request: MergeRequest, event: str) -> MergeRequest:
    return request.but(troubles=request.troubles | {event: request.troubles[event].but(escalated=True)})


def released(request: MergeRequest, event: str, message: str) -> MergeRequest:
    """The merge request once a person has let held feedback through, which starts its count again."""
    errands = {id: each.but(event=event) if id == message else each for id, each in request.errands.items()}
    return request.but(sent=request.sent | {event: 1}, errands=errands)
