"""Merge requests that were approved together: they merge in turn, until one cannot."""

from typing import ClassVar, Literal

from pinard_core.model.forge import Checks
from pinard_core.model.record import Record, Stored
from pinard_core.model.sessions import Session
from pinard_core.model.standing import is_watched


class Place(Record):
    session: str
    number: int
    commit: str


class MergeRun(Stored):
    table: ClassVar[str] = "merge_runs"

    vigne: str
    waiting: tuple[Place, ...]
    merged: tuple[str, ...] = ()

    @property
    def ended(self) -> bool:
        return not self.waiting

    @property
    def sessions_needed(self) -> list[str]:
        return [place.session for place in self.waiting]


class Verdict(Record):
    state: Literal["merging", "merged", "stopped"]
    why: str = ""
    # With `stopped`: it merged first.
    landed: bool = False


def verdict(place: Place, session: Session) -> Verdict:
    """Of the one whose turn it is."""
    request = session.merge_request
    if not request or request.seen.number != place.number:
        return Verdict(state="stopped", why="it has another merge request now")
    seen = request.seen
    if seen.state == "merged":
        after = seen.target_pipeline.checks if seen.target_pipeline else Checks.RUNNING
        if after is Checks.FAILED:
            return Verdict(state="stopped", why=f"{session.target} failed after its merge", landed=True)
        return Verdict(state="merging" if after is Checks.RUNNING and is_watched(session) else "merged")
    causes = {
        "it was closed, or its session ended": seen.state == "closed" or not is_watched(session),
        f"it conflicts with {session.target}": seen.conflict,
        "its checks failed": seen.pipeline.checks is Checks.FAILED,
        "its checks could not be run": seen.pipeline.blocked,
        "it has a newer commit": seen.head != (request.approval or place).commit,
        request.refusal.rstrip(".") or "its approval no longer holds": not request.approval,
    }
    why = next((cause for cause, holds in causes.items() if holds), "")
    return Verdict(state="stopped" if why else "merging", why=why)


def stop_notice(run: MergeRun, stop: Verdict) -> str:
    first, *left = (place.session for place in run.waiting)
    merged = (*run.merged, first) if stop.landed else run.merged
    rest = f"Left, to be approved again: {', '.join(left)}." if left else "None is left."
    what = f"The merges of {run.vigne} stopped at {first}: {stop.why}."
    return f"{what} Merged: {', '.join(merged) or 'none'}. {rest}"
