"""Where a merge request stands, and how a click or a turn moves it between two looks at the forge."""

from typing import Literal

from pinard_core.model.events import TurnEnded
from pinard_core.model.forge import Approval, Checks, MergeRequest, OwedReply, Pipeline, Snapshot
from pinard_core.model.names import digest
from pinard_core.model.sessions import Runtime, Session, Work
from pinard_core.model.workspaces.takeovers import TAKEN_OVER

Call = Literal["merge", "update", "dequeue", "rerun"]

UNPUSHED = "The agent has newer work, which could not be pushed"
_MOST_REMEMBERED = 500


def is_watched(session: Session) -> bool:
    request = session.merge_request
    wanted = not request.untracked if request else bool(session.work.head)
    return wanted and not (session.ending or session.ended)


def needs_opening(session: Session) -> bool:
    """Whether the agent has pushed work that no merge request carries."""
    head, request = session.work.head, session.merge_request
    if not head or not request:
        return bool(head)
    return request.seen.state != "open" and f"head:{head}" not in request.reported


def at_rest(session: Session) -> bool:
    if TAKEN_OVER in session.holds:
        return False
    return not session.busy and session.runtime in (Runtime.RUNNING, Runtime.STOPPED)


def is_approved(request: MergeRequest) -> bool:
    """Whether people and checks have agreed, and it is this one's turn."""
    approved = request.approval is not None and not request.approval.queued
    return approved and ready(request.seen) and not request.seen.unresolved_discussions


def next_call(request: MergeRequest, *, on_hold: bool = False) -> Call | None:
    """What to ask of the forge now."""
    seen = request.seen
    if request.joined and (on_hold or not request.approval):
        return "dequeue"
    if request.unblocked and request.unblocked == seen.pipeline.id and may_rerun(seen.pipeline):
        return "rerun"
    if on_hold or seen.queued or not is_approved(request):
        return None
    if seen.behind:
        return None if _update_key(seen) in request.reported else "update"
    return None if seen.blockers else "merge"


def may_rerun(pipeline: Pipeline) -> bool:
    return pipeline.checks is Checks.FAILED or bool(pipeline.stopped)


def updating(request: MergeRequest, seen: Snapshot) -> MergeRequest:
    """The merge request once its update is asked for. A forge takes a while, and is asked once."""
    approval = request.approval and request.approval.but(updates=request.approval.updates + 1)
    return remembering(request.but(approval=approval), _update_key(seen))


def _update_key(seen: Snapshot) -> str:
    return f"update:{seen.head}:{seen.base}"


def warnings(seen: Snapshot, work: Work) -> tuple[str, ...]:
    """What only a click merges past."""
    return (
        *([UNPUSHED] if work.push_error else []),
        *(["No checks ran"] if seen.pipeline.missing else []),
        *(f"Could not read {kind}" for kind in seen.pipeline.unread),
        *(f"Changes requested by {user}" for user in seen.objectors),
    )


def shown(request: MergeRequest) -> str:
    """Stands for what a card asks people to approve. When it changes, there is a new card."""
    return digest(repr((request.inspection and request.inspection.change, request.warned)), 16)


def voted(request: MergeRequest, name: str) -> MergeRequest:
    """The merge request with this person's vote for its head. With enough, it has an `approval`."""
    votes = request.quorum.with_vote(request.votes, name)
    if not request.quorum.met_by(votes):
        return request.but(votes=votes)
    people = votes if request.quorum.count > 1 else request.quorum.counted([name])
    return request.but(votes=votes, approval=approval_by(request.seen, people), refusal="")


def approval_by(seen: Snapshot, people: tuple[str, ...]) -> Approval:
    return Approval(commit=seen.head, by=" and ".join(people), people=people if len(people) > 1 else ())


def refused(request: MergeRequest, reason: str) -> MergeRequest:
    """The merge request with its approval withdrawn. People are asked again, and told why."""
    return request.but(asked="", approval=None, refusal=reason)


def retried(request: MergeRequest) -> MergeRequest:
    """The merge request with its breaker reset, and the failure that it held back still to be sent."""
    held = f"failed:{request.seen.pipeline.id}"
    return request.but(failures=0, tripped=False, reported=tuple(k for k in request.reported if k != held))


def answered(request: MergeRequest, turn: TurnEnded, before: Work) -> MergeRequest:
    """The merge request once a turn has ended."""
    if turn.message and turn.message == request.change_request:
        # The agent has answered the request for changes, perhaps with words alone.
        return request.but(asked="", change_request="")
    if not (errand := request.errands.get(turn.message)):
        return request
    request = request.but(errands={id: each for id, each in request.errands.items() if id != turn.message})
    finished = turn.outcome == "finished"
    if errand.kind == "conflict" and turn.work.head != before.head:
        # The forge may show the old head for a while yet.
        return remembering(request, f"conflict:{before.head}")
    if errand.kind == "after_merge" and not (
        finished and not turn.work.push_error and not turn.work.uncommitted
    ):
        # The agent has not found that there is nothing to fix, so the session stays.
        return remembering(request, "end")
    if errand.discussions and finished and turn.summary:
        caveat = "\n\n(The commits could not be pushed yet.)" if turn.work.push_error else ""
        reply = OwedReply(message=turn.message, text=turn.summary + caveat, discussions=errand.discussions)
        return request.but(replies=(*request.replies, reply))
    return request


def ready(seen: Snapshot) -> bool:
    return seen.state == "open" and seen.pipeline.checks.green and not seen.draft and not seen.conflict


def remembering(request: MergeRequest, key: str) -> MergeRequest:
    return request.but(reported=(*request.reported, key)[-_MOST_REMEMBERED:])


def noting_merge(session: Session) -> Session:
    request = session.merge_request
    if not request or request.seen.state != "merged" or request.seen.head in session.merged_heads:
        return session
    return session.but(merged_heads=(*session.merged_heads, *request.heads))
