"""What a commit's statuses amount to. Actions and outside CI systems both report through them."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from urllib.parse import urljoin

from pinard_core.model.forge import Pipeline
from pinard_core.plugins.forges.common.verdict import Signal, State, verdict
from pinard_core.plugins.forges.gitea import wire

# Gitea's own rule for merging takes a warning for a failure.
_STATES: dict[str, State] = {"failure": "failed", "error": "failed", "warning": "failed"}
_STATES |= {"success": "passed", "skipped": "skipped", "pending": "pending"}
# Actions reports a cancelled job as a failure, and a job that waits for others or for a person as pending.
_CANCELLED = re.compile(r"Has been cancelled|Cancell?ed after .*")
_BLOCKED = "Blocked by required conditions"
_RUN = re.compile(r"/actions/runs/(\d+)(?:/jobs/(\d+))?$")


def latest(statuses: Iterable[wire.Status]) -> list[wire.Status]:
    return list({one.context: one for one in sorted(statuses, key=lambda one: one.id)}.values())


def failed(statuses: Iterable[wire.Status]) -> list[wire.Status]:
    return [one for one in statuses if _state(one) == "failed"]


def run_and_job(url: str) -> tuple[str, str] | None:
    """Read the numbers of the run and the job from the address of a page of Actions."""
    found = _RUN.search(url)
    return (found[1], found[2] or "") if found else None


def run_of(url: str) -> str:
    return (run_and_job(url) or ("", ""))[0]


def pipeline(
    commit: str,
    statuses: Iterable[wire.Status],
    site: str,
    required: Sequence[str] = (),
    *,
    has_ci: bool = False,
    patient: bool = False,
) -> Pipeline:
    """The verdict on the latest status of each name. `required` holds patterns of names."""
    current = latest(statuses)
    signals = [
        Signal(
            str(one.id),
            one.context,
            _state(one),
            one.target_url and urljoin(site, one.target_url),
            one.created_at,
        )
        for one in current
    ]
    awaited = [glob for glob in required if not any(fnmatchcase(one.context, glob) for one in current)]
    return verdict(commit, signals, awaited=awaited, has_ci=has_ci, patient=patient)


def _state(status: wire.Status) -> State:
    state = _STATES.get(status.status, "stopped")
    if not run_of(status.target_url):
        return state
    if state == "failed" and _CANCELLED.fullmatch(status.description):
        return "stopped"
    return "running" if state == "pending" and status.description != _BLOCKED else state
