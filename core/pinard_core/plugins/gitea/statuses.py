"""What a commit's statuses amount to. Actions and outside CI systems both report through them."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from urllib.parse import urljoin

from pinard_core.model.forge import Checks, Pipeline
from pinard_core.plugins.gitea import wire

# Gitea's own rule for merging takes a warning for a failure.
_FAILED = ("failure", "error", "warning")
_PASSED = ("success", "skipped")
_RUN = re.compile(r"/actions/runs/(\d+)(?:/jobs/(\d+))?$")


def latest(statuses: Iterable[wire.Status]) -> list[wire.Status]:
    return list({one.context: one for one in sorted(statuses, key=lambda one: one.id)}.values())


def failed(statuses: Iterable[wire.Status]) -> list[wire.Status]:
    return [one for one in statuses if one.status in _FAILED]


def run_and_job(url: str) -> tuple[str, str] | None:
    """Their numbers, if that is a page of Actions."""
    found = _RUN.search(url)
    return (found[1], found[2] or "") if found else None


def run_of(url: str) -> str:
    return (run_and_job(url) or ("", ""))[0]


def pipeline(
    commit: str, statuses: Iterable[wire.Status], site: str, required: Sequence[str] = ()
) -> Pipeline:
    """A failure waits for the other jobs, so that the agent is told of all at once, and it counts once."""
    current = latest(statuses)
    bad = failed(current)
    missing = any(not any(fnmatchcase(one.context, glob) for one in current) for glob in required)
    if not current or any(one.status not in (*_FAILED, *_PASSED) for one in current) or (missing and not bad):
        checks = Checks.RUNNING
    elif all(one.status == "skipped" for one in current):
        return Pipeline(checks=Checks.NONE, missing=True)
    else:
        checks = Checks.FAILED if bad else Checks.PASSED
    if not (telling := max(bad or current, key=lambda one: one.id, default=None)):
        return Pipeline(checks=checks)
    url = urljoin(site, telling.target_url) if telling.target_url else ""
    return Pipeline(id=f"{commit}-{telling.id}", checks=checks, url=url)


def commit_of(result: Pipeline) -> str:
    return result.id.partition("-")[0]
