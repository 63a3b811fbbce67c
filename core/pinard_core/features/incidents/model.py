"""Failures with one cause: what belongs together, and what holding or releasing one does to its breaker."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from pinard_core.model.forge import Checks, MergeRequest, Pipeline
from pinard_core.model.names import digest
from pinard_core.model.record import Stored, UnderWay
from pinard_core.model.sessions import Origin, Session

# A tool may fail in words that `_TROUBLE` lacks, so the end of the log always counts.
_LAST_LINES = 10
_LONGEST_LINE = 500
_TROUBLE = re.compile(r"fail|error|exception|panic|fatal|assert|\bnot ok\b|^E\s|[✗✕✖]", re.IGNORECASE)
# Each session adds tests of its own, which pass.
_PASSING = re.compile(
    r"^(ok|PASS|--- PASS:|=== RUN|[✓✔])\s|\sPASSED\b|\.\.\. ok$|^\S*\s*[.sxFE]+\s+\[ *\d+%\]$"
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_VARYING = re.compile(
    r"""
    \d{4}-\d\d-\d\d[T\ ][\d:.,]+Z?                    # a time
    | \b(?:pinard|refs)/\S+                           # a branch
    | (?<![\w.])(?:[A-Z]:)?[/\\](?:[^\s/\\]+[/\\])+   # the folders of an absolute path
    | \b[\w.-]+--[\w.-]+-[0-9a-f]{6}\b                # a session
    | \b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b
    | \b(?:0x[0-9a-f]+|[0-9a-f]{7,}|tmp\w{6,})\b
    | \b\d[\d.,:hm]*(?:[nµm]?s)?\b                    # a count or a duration, but no part of a name
    | [=_-]{3,}                                       # a rule, whose length follows its caption's
    """,
    re.VERBOSE,
)
_PLURAL = re.compile(r"(?<=# )(\w+)s\b")


def fingerprint(log: str) -> str:
    """A digest of what failed, or "" for a log that says nothing. Tests run in any order, so it sorts."""
    lines = [line.strip()[:_LONGEST_LINE] for line in _COLOUR.sub("", log).splitlines()]
    lines = [line for line in lines if line and not _PASSING.search(line)]
    telling = {*filter(_TROUBLE.search, lines), *lines[-_LAST_LINES:]}
    return digest("\n".join(sorted(set(map(_steady, telling))))) if telling else ""


def _steady(line: str) -> str:
    return _PLURAL.sub(r"\1", " ".join(_VARYING.sub("#", line).split()))


# The `type` of the message that tells an agent to take in its mended target.
UPDATE = "target_fixed"


class Failure(UnderWay):
    """A session's latest failed pipeline."""

    table = "failures"

    # Equal for the same failure on the same target.
    cause: str
    pipeline: str
    log: str
    # For a failure of the target after the session's merge: the id of the errand that keeps the session.
    errand: str = ""
    # How many of the breaker's count have this cause.
    counted: int = 0
    # Whether the agent has heard of it. A tripped breaker keeps one back too.
    sent: bool = False


class Incident(Stored):
    table = "incidents"

    vigne: str
    target: str
    causes: tuple[str, ...]
    log: str
    # The channel of one of its sessions, where the fixer appears.
    origin: Origin
    # Once `fixed` or `released` it is remembered for a while, so that it does not open again at once.
    state: Literal["open", "fixed", "released", "forgotten"] = "open"
    since: datetime
    ask: str = ""
    # The target itself was seen to fail.
    broken: bool = False
    # The first run of the target that was seen. If that one passed, it proves no mending.
    baseline: str | None = None
    # The session whose merge the target first failed after.
    suspect: str = ""
    # Who asked for a fixer, and its session once there is one.
    fix_by: str = ""
    fixer: str = ""
    updated: tuple[str, ...] = ()

    @property
    def ended(self) -> bool:
        return self.state == "forgotten"

    def takes(self, session: str) -> bool:
        """Whether it holds that session's failures: not a mender's, nor those that follow an update."""
        return self.state in ("open", "fixed") and session not in (self.suspect, self.fixer, *self.updated)

    @property
    def sessions_needed(self) -> list[str]:
        return [self.fixer]


def cause_of(vigne: str, target: str, log: str) -> str:
    return digest(f"{vigne} {target} {fingerprint(log)}")


def incident_of(incidents: Iterable[Incident], cause: str) -> Incident | None:
    return next((incident for incident in incidents if cause in incident.causes), None)


def bound_for(sessions: Iterable[Session], vigne: str, target: str) -> list[Session]:
    return [
        s for s in sessions if (s.vigne, s.target) == (vigne, target) and s.post == "worker" and not s.ending
    ]


def stands(failure: Failure, session: Session) -> bool:
    """Whether the failure still counts. It does while a newer commit, likely to fail too, is tested."""
    request = session.merge_request
    if not request or request.untracked or session.ending or session.ended:
        return False
    if failure.errand:
        return failure.errand in request.errands
    return request.seen.state == "open" and not request.seen.pipeline.checks.green


def held(request: MergeRequest, failure: Failure) -> MergeRequest:
    """The merge request with the failure's count given back, and no clock running towards an escalation."""
    errands = {id: one.but(event="") if id == failure.errand else one for id, one in request.errands.items()}
    tripped = request.tripped and not failure.counted
    return request.but(failures=max(0, request.failures - failure.counted), tripped=tripped, errands=errands)


def released(request: MergeRequest, failure: Failure) -> MergeRequest:
    """The merge request with the failure unreported, so that its rules count and send it as usual."""
    key = f"after:{failure.pipeline}:{Checks.FAILED}" if failure.errand else f"failed:{failure.pipeline}"
    return request.but(reported=tuple(other for other in request.reported if other != key))


def excused(request: MergeRequest, failure: Failure) -> MergeRequest:
    return request.but(errands={id: one for id, one in request.errands.items() if id != failure.errand})


def observed(incident: Incident, run: Pipeline) -> Incident:
    """The incident after a look at its target's newest pipeline."""
    if incident.baseline is None:
        incident = incident.but(baseline=run.id)
    if run.checks is Checks.FAILED:
        # A run that is tried again may keep its id.
        return incident.but(baseline="", broken=True)
    mended = run.checks is Checks.PASSED and run.id != incident.baseline
    return incident.but(state="fixed") if mended else incident
