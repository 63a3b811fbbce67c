"""One verdict on a commit, from all that has reported on it. It is the same for every forge."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from pinard_core.model.forge import Checks, Pipeline

# How long a check that may never come is waited for: a workflow's filters can leave a commit out.
GRACE = timedelta(minutes=10)
# `pending` is a status that may never end. `stopped` was cancelled, or waits for a person.
# A plugin gives a state that it does not know as `stopped`: unknown is not green.
State = Literal["running", "pending", "stopped", "skipped", "passed", "failed"]


@dataclass(frozen=True)
class Signal:
    """The newest run of one pipeline, workflow, check or status."""

    # Differs for each run.
    key: str
    name: str
    state: State
    url: str = ""
    ended: datetime | None = None


def verdict(
    commit: str,
    signals: Sequence[Signal],
    *,
    awaited: Sequence[str] = (),
    unread: Sequence[str] = (),
    has_ci: bool = False,
    patient: bool = False,
) -> Pipeline:
    """Judge a commit by every signal on it.

    `awaited` names the required checks that have not appeared, and `unread` what the forge would not show.
    While `patient`, a project that `has_ci` is given time for its first check to appear.
    """
    states = {signal.state for signal in signals}
    open_first = sorted(signals, key=lambda signal: signal.state in ("passed", "skipped"))
    known = Pipeline(checks=Checks.RUNNING, unread=tuple(unread), url=open_first[0].url if signals else "")
    # A failure waits for what still runs, so that the agent hears of all failures at once.
    if "failed" in states and "running" not in states:
        # Named after the first to fail, so that a later failure on that commit is not counted again.
        first = min((s for s in signals if s.state == "failed"), key=lambda s: (str(s.ended), s.key))
        return known.but(id=f"{commit}-{first.key}", checks=Checks.FAILED, url=first.url)
    if "running" in states:
        return known
    if stopped := [signal for signal in signals if signal.state == "stopped"]:
        names = tuple(signal.name for signal in stopped)
        return known.but(id=f"{commit}-{stopped[0].key}", stopped=names, url=stopped[0].url)
    if "pending" in states or awaited or (has_ci and patient and not signals):
        return known.but(awaited=tuple(awaited))
    if "passed" in states:
        return known.but(id=f"{commit}-passed", checks=Checks.PASSED)
    return known.but(checks=Checks.NONE, missing=bool(has_ci or signals or unread))


def commit_of(pipeline: Pipeline) -> str:
    """The commit that a failed or stopped verdict is about."""
    return pipeline.id.partition("-")[0]


def outcome(result: Pipeline, ref: str, *, patient: bool = True) -> Pipeline:
    """The verdict on a merged commit, as that branch's or tag's."""
    if result.stopped and not patient:
        # There is nothing left to hold back, so a stopped run is not awaited for ever.
        return result.but(name=ref, checks=Checks.NONE, stopped=())
    # A branch and a tag can pass on one commit, and each is news.
    return result.but(name=ref, id=f"{result.id}-{ref}" if result.checks is Checks.PASSED else result.id)
