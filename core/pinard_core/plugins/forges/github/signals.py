"""A commit's workflow runs, check runs and statuses, as the signals that the shared verdict judges."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pinard_core.plugins.forges.common.verdict import Signal, State
from pinard_core.plugins.forges.github import wire

FAILURES = ("failure", "timed_out", "startup_failure", "error")
# These start a run on whichever commit is the default branch's newest, so it says nothing about that commit.
_IRRELEVANT = frozenset(
    (
        *("schedule", "repository_dispatch", "check_run", "check_suite", "status"),
        *("issues", "issue_comment", "discussion", "discussion_comment", "label", "milestone"),
        *("project", "project_card", "project_column", "branch_protection_rule", "delete"),
        *("fork", "gollum", "page_build", "public", "watch"),
    )
)
# So does Dependabot's search for updates, whose event, `dynamic`, is also CodeQL's.
_DEPENDABOT = "dynamic/dependabot/"


@dataclass(frozen=True)
class Check(Signal):
    # What it says of itself, or the workflow run whose jobs have logs.
    words: str = ""
    run: wire.WorkflowRun | None = None


@dataclass(frozen=True)
class Reports:
    """All that has reported on one commit, and the kinds of report that Pinard may not read."""

    runs: Sequence[wire.WorkflowRun]
    check_runs: Sequence[wire.CheckRun]
    statuses: Sequence[wire.Status]
    unread: Sequence[str] = ()

    def workflows(self, *refs: str) -> list[Check]:
        """The newest run of each, for those branches or tags, or for any."""
        newest = {
            (run.workflow_id, run.event, run.head_branch): run
            # A new label can start a run that is skipped, which must hide no failure.
            for run in sorted(self.runs, key=lambda run: (run.conclusion != "skipped", run.id))
            if run.event not in _IRRELEVANT and not run.path.startswith(_DEPENDABOT)
            if not refs or run.ref in refs
        }
        return [_of_workflow(run) for run in newest.values()]

    def checks(self, ref: str = "", required: Collection[str] = ()) -> list[Check]:
        # A deployment of a bare commit has no branch, and counts for each.
        workflows = self.workflows(ref, "") if ref else self.workflows()
        # A workflow speaks for its jobs: it knows those that are yet to start, and those that may fail.
        suites = {run.check_suite_id for run in self.runs}
        # GitHub lets no required job fail, whatever its workflow says.
        passed = {check.run.check_suite_id for check in workflows if check.run and check.state == "passed"}
        others = [
            _of_check_run(one)
            for one in self.check_runs
            if one.suite not in suites or (one.name in required and one.suite in passed)
        ]
        return [*workflows, *others, *map(_of_status, self.statuses)]

    def has(self, required: wire.RequiredCheck) -> bool:
        """Whether it has appeared. A status does not say which App set it."""
        return any(one.context == required.context for one in self.statuses) or any(
            one.name == required.context and required.app in (-1, one.app) for one in self.check_runs
        )


def _state(status: str, conclusion: str) -> State:
    if status in ("requested", "queued", "pending", "in_progress"):
        return "running"
    if conclusion in FAILURES:
        return "failed"
    if conclusion == "skipped":
        return "skipped"
    return "passed" if conclusion in ("success", "neutral") else "stopped"


def _of_workflow(run: wire.WorkflowRun) -> Check:
    state = _state(run.status, run.conclusion)
    return Check(f"run{run.id}.{run.run_attempt}", run.name, state, run.html_url, run.updated_at, run=run)


def _of_check_run(one: wire.CheckRun) -> Check:
    words = "\n".join(filter(None, (one.output.text, one.output.title, one.output.summary)))
    state = _state(one.status, one.conclusion)
    return Check(f"check{one.id}", one.name, state, one.html_url, one.completed_at, words)


def _of_status(one: wire.Status) -> Check:
    state = "pending" if one.state == "pending" else _state("completed", one.state)
    return Check(f"status{one.id}", one.context, state, one.target_url, one.updated_at, one.description)
