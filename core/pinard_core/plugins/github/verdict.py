"""One result from a commit's workflow runs, check runs and statuses."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pinard_core.model.forge import Checks, Pipeline
from pinard_core.plugins.github import wire

# `pending` is a status that may never end. `halted` waits for a person.
State = Literal["running", "pending", "halted", "skipped", "passed", "failed"]

FAILURES = ("failure", "timed_out", "startup_failure", "error")
# Schedules, comments and the like start runs on whatever commit is the newest, and say nothing about it.
_EVENTS = ("push", "pull_request", "pull_request_target", "workflow_run", "workflow_dispatch", "release")


@dataclass(frozen=True)
class Check:
    key: str
    name: str
    state: State
    url: str
    ended: datetime | None
    # What it says of itself, or the workflow run whose jobs have logs.
    words: str = ""
    run: int = 0


@dataclass(frozen=True)
class Reports:
    """All that has reported on one commit."""

    runs: Sequence[wire.WorkflowRun]
    check_runs: Sequence[wire.CheckRun]
    statuses: Sequence[wire.Status]

    def workflows(self, ref: str = "") -> list[Check]:
        """The newest run of each, for that branch or tag, or for any."""
        newest = {
            (run.workflow_id, run.event, run.head_branch): run
            # A new label can start a run that is skipped, which must hide no failure.
            for run in sorted(self.runs, key=lambda run: (run.conclusion != "skipped", run.id))
            if run.event in _EVENTS and ref in ("", run.head_branch)
        }
        return [_of_workflow(run) for run in newest.values()]

    def checks(self, ref: str = "") -> list[Check]:
        # A workflow speaks for its jobs: it knows those that are yet to start, and those that may fail.
        suites = {run.check_suite_id for run in self.runs}
        others = [_of_check_run(one) for one in self.check_runs if one.suite not in suites]
        return [*self.workflows(ref), *others, *map(_of_status, self.statuses)]


def pipeline(commit: str, checks: Sequence[Check], name: str = "", *, patient: bool = True) -> Pipeline:
    """Without patience, a halted check is no longer waited for."""
    states = {check.state for check in checks}
    if "failed" in states and "running" not in states:
        # Named after the first to fail, so that a later failure on that commit is not counted again.
        first = min((c for c in checks if c.state == "failed"), key=lambda c: (str(c.ended), c.key))
        return Pipeline(id=f"{commit}-{first.key}", checks=Checks.FAILED, name=name, url=first.url)
    if states & {"running", "pending"} or ("halted" in states and patient):
        result = Checks.RUNNING
    else:
        result = Checks.PASSED if states - {"skipped"} == {"passed"} else Checks.NONE
    shown = next((check for check in checks if check.state not in ("passed", "skipped")), checks[0])
    missing = result is Checks.NONE
    return Pipeline(id=f"{commit}-{name}", checks=result, missing=missing, name=name, url=shown.url)


def commit_of(result: Pipeline) -> str:
    return result.id.partition("-")[0]


def _state(status: str, conclusion: str) -> State:
    if status != "completed":
        return "halted" if status in ("waiting", "action_required") else "running"
    if conclusion in FAILURES:
        return "failed"
    if conclusion == "skipped":
        return "skipped"
    return "passed" if conclusion in ("success", "neutral") else "halted"


def _of_workflow(run: wire.WorkflowRun) -> Check:
    state = _state(run.status, run.conclusion)
    return Check(f"run{run.id}.{run.run_attempt}", run.name, state, run.html_url, run.updated_at, run=run.id)


def _of_check_run(one: wire.CheckRun) -> Check:
    words = "\n".join(filter(None, (one.output.text, one.output.title, one.output.summary)))
    state = _state(one.status, one.conclusion)
    return Check(f"check{one.id}", one.name, state, one.html_url, one.completed_at, words)


def _of_status(one: wire.Status) -> Check:
    state = "pending" if one.state == "pending" else _state("completed", one.state)
    return Check(f"status{one.id}", one.context, state, one.target_url, one.updated_at, one.description)
