"""The merge-request rules: from a forge's snapshot to what must happen next. They hold for every forge."""

from enum import Enum, auto

from pinard_core.model.forge import Checks, MergeRequest, Snapshot
from pinard_core.model.sessions import Runtime, Session

_MOST_REMEMBERED = 500


class Step(Enum):
    OPENED = auto()
    PASSED = auto()
    FAILED = auto()
    TRIPPED = auto()
    CONFLICT = auto()
    ASK = auto()
    MERGED = auto()
    CLOSED = auto()
    FINISH = auto()


def needs_opening(session: Session) -> bool:
    """Whether the agent has pushed work that no merge request carries."""
    head, request = session.work.head, session.merge_request
    if not head or not request:
        return bool(head)
    return request.seen.state != "open" and f"head:{head}" not in request.reported


def may_merge(request: MergeRequest) -> bool:
    return request.approval is not None and _ready(request.seen)


def retried(request: MergeRequest) -> MergeRequest:
    """With the breaker reset, and the failure that it held back still to be sent."""
    held = f"failed:{request.seen.pipeline.id}"
    return request.but(failures=0, tripped=False, reported=tuple(k for k in request.reported if k != held))


def review(session: Session, seen: Snapshot, circuit_breaker: int) -> tuple[MergeRequest, list[Step]]:
    """The merge request once the snapshot is taken in, and what to tell whom. Each thing is told once."""
    known = session.merge_request
    if known and known.seen.number == seen.number:
        look = _Look(known.but(seen=seen))
    else:
        look = _Look(MergeRequest(seen=seen), Step.OPENED)
    look.first(f"head:{seen.head}")
    look.void_outdated_approval()
    if seen.state == "open":
        look.first(f"head:{session.work.head}")
        # Commits made in the middle of a turn are not the agent's last word.
        if not session.busy or seen.head == session.work.head:
            look.judge(circuit_breaker)
    else:
        look.conclude(session)
    return look.request, look.steps


def _ready(seen: Snapshot) -> bool:
    return seen.state == "open" and seen.pipeline.checks.green and not seen.draft and not seen.conflict


class _Look:
    def __init__(self, request: MergeRequest, *steps: Step) -> None:
        self.request = request
        self.seen = request.seen
        self.steps = list(steps)

    def first(self, key: str) -> bool:
        """Whether this is new. It never is again."""
        if key in self.request.reported:
            return False
        self.request = self.request.but(reported=(*self.request.reported, key)[-_MOST_REMEMBERED:])
        return True

    def void_outdated_approval(self) -> None:
        seen = self.seen
        # A pipeline that merely runs again voids nothing: the merge waits for it.
        blocked = seen.draft or seen.conflict or seen.pipeline.checks is Checks.FAILED
        if self.request.asked and (self.request.asked != seen.head or blocked or seen.state == "closed"):
            self.request = self.request.but(asked="", approval=None, refusal="")

    def judge(self, circuit_breaker: int) -> None:
        seen = self.seen
        if seen.pipeline.checks is Checks.FAILED and self.first(f"failed:{seen.pipeline.id}"):
            self._count_failure(circuit_breaker)
        if seen.pipeline.checks is Checks.PASSED and self.first(f"passed:{seen.pipeline.id}"):
            self.request = self.request.but(failures=0, tripped=False)
            self.steps.append(Step.PASSED)
        if seen.conflict and not self.request.tripped and self.first(f"conflict:{seen.head}"):
            self.steps.append(Step.CONFLICT)
        if _ready(seen) and not self.request.asked:
            self.request = self.request.but(asked=seen.head)
            self.steps.append(Step.ASK)

    def _count_failure(self, circuit_breaker: int) -> None:
        self.request = self.request.but(failures=self.request.failures + 1)
        if self.request.tripped:
            return
        if self.request.failures > circuit_breaker:
            self.request = self.request.but(tripped=True)
            self.steps.append(Step.TRIPPED)
        else:
            self.steps.append(Step.FAILED)

    def conclude(self, session: Session) -> None:
        seen = self.seen
        if self.first(seen.state):
            self.request = self.request.but(tripped=False)
            self.steps.append(Step.MERGED if seen.state == "merged" else Step.CLOSED)
        after = seen.target_pipeline
        known = seen.state == "closed" or (after is not None and after.checks is not Checks.RUNNING)
        at_rest = not session.busy and session.runtime in (Runtime.RUNNING, Runtime.STOPPED)
        # Once only, so that a restored session stays.
        if (
            known
            and at_rest
            and not needs_opening(session.but(merge_request=self.request))
            and self.first("end")
        ):
            self.steps.append(Step.FINISH)
