"""The merge-request rules: from a forge's snapshot to what must happen next. They hold for every forge."""

from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from pinard_core.model import comments, review_words
from pinard_core.model.approvals import quorum
from pinard_core.model.events import TurnEnded
from pinard_core.model.flags import SECRET, UNREAD
from pinard_core.model.forge import (
    Approval,
    Checks,
    Errand,
    Inspection,
    MergeRequest,
    OwedReply,
    Pipeline,
    Snapshot,
)
from pinard_core.model.issues import Comment
from pinard_core.model.names import digest
from pinard_core.model.reactions import Reaction, Route
from pinard_core.model.sessions import Runtime, Session, Work

_MOST_REMEMBERED = 500


class Step(Enum):
    OPENED = auto()
    PASSED = auto()
    FAILED = auto()
    TRIPPED = auto()
    REVIEW = auto()
    BOT_REVIEW = auto()
    HOLD = auto()
    CONFLICT = auto()
    ASK = auto()
    REDRAW = auto()
    MERGED = auto()
    CLOSED = auto()
    AFTER_MERGE = auto()
    FINISH = auto()


class Deed(NamedTuple):
    """A step, and what it is about."""

    step: Step
    # The id for its message to the agent, by which the answer is known.
    message: str = ""
    comments: tuple[Comment, ...] = ()
    pipeline: Pipeline | None = None
    tag: str = ""
    route: Route = Route.AGENT


class Policy(NamedTuple):
    """What the configuration says."""

    circuit_breaker: int
    auto_merge: bool
    monitor_post_merge: bool
    # Whether that forge user's words may reach an agent.
    trusted: Callable[[str], bool]
    # That forge user's name in Pinard if they may approve, and otherwise "".
    approver: Callable[[str], str]
    # By event.
    reactions: Mapping[str, Reaction] = {}
    # In lower case: the review bots that are heard, and the accounts that are not.
    bots: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    # Whether each listed person may approve.
    people: Mapping[str, bool] = {}

    def reaction(self, event: str) -> Reaction:
        return self.reactions.get(event, Reaction())

    @property
    def most_failures(self) -> int:
        retries = self.reaction("pipeline_failed").retries
        return self.circuit_breaker if retries is None else retries

    def hearing(self, comment: Comment) -> Step | None:
        """None for what nobody needs to hear."""
        name = comment.author.lower()
        if comment.ours or name in self.ignored:
            return None
        if name in self.bots:
            return Step.BOT_REVIEW
        if self.trusted(comment.author):
            return Step.REVIEW
        return None if comment.bot else Step.HOLD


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
    return not session.busy and session.runtime in (Runtime.RUNNING, Runtime.STOPPED)


def may_merge(request: MergeRequest) -> bool:
    approved = request.approval is not None and not request.approval.queued
    return approved and ready(request.seen) and not request.seen.unresolved_discussions


def voted(request: MergeRequest, name: str) -> MergeRequest:
    """With this person's approval of the head. It has an `approval` once there are enough."""
    votes = request.quorum.with_vote(request.votes, name)
    if not request.quorum.met_by(votes):
        return request.but(votes=votes)
    people = votes if request.quorum.count > 1 else request.quorum.counted([name])
    return request.but(votes=votes, approval=_approval(request.seen, people), refusal="")


def _approval(seen: Snapshot, people: tuple[str, ...]) -> Approval:
    return Approval(commit=seen.head, by=" and ".join(people), people=people if len(people) > 1 else ())


def refused(request: MergeRequest, reason: str) -> MergeRequest:
    """People are asked again, and told why."""
    return request.but(asked="", approval=None, refusal=reason)


def retried(request: MergeRequest) -> MergeRequest:
    """With the breaker reset, and the failure that it held back still to be sent."""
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
        return _remembering(request, f"conflict:{before.head}")
    if errand.kind == "after_merge" and not (
        finished and not turn.work.push_error and not turn.work.uncommitted
    ):
        # The agent has not found that there is nothing to fix, so the session stays.
        return _remembering(request, "end")
    if errand.discussions and finished and turn.summary:
        caveat = "\n\n(The commits could not be pushed yet.)" if turn.work.push_error else ""
        reply = OwedReply(message=turn.message, text=turn.summary + caveat, discussions=errand.discussions)
        return request.but(replies=(*request.replies, reply))
    return request


def review(
    session: Session, seen: Snapshot, policy: Policy, inspection: Inspection | None = None
) -> tuple[MergeRequest, list[Deed]]:
    """The merge request once the snapshot is taken in, and what to tell whom. Each thing is told once."""
    known = session.merge_request
    work = session.work
    finished = seen.head == work.head and not (session.busy or work.uncommitted or work.push_error)
    finished &= session.last_turn not in ("interrupted", "failed")
    if known and known.seen.number == seen.number:
        look = _Look(known, seen, policy, finished)
    else:
        look = _Look(MergeRequest(seen=seen), seen, policy, finished, Deed(Step.OPENED))
    look.first(f"head:{seen.head}")
    look.follow_approvals()
    if inspection:
        look.apply_rules(inspection, session.started_by)
    look.drop_homeless_replies()
    if seen.state == "open":
        look.first(f"head:{session.work.head}")
        # Commits made in the middle of a turn are not the agent's last word.
        settled = not session.busy or seen.head == session.work.head
        # The pipeline comes first: it alone is outdated by a fix for one of the others.
        if settled:
            look.judge_pipeline()
        look.hear_comments()
        if settled:
            look.judge_conflict()
            look.seek_approval()
    else:
        look.conclude(session)
    return look.request, look.deeds


def ready(seen: Snapshot) -> bool:
    return seen.state == "open" and seen.pipeline.checks.green and not seen.draft and not seen.conflict


def _on_the_card(seen: Snapshot) -> object:
    """What can change there while the commit stays."""
    pipeline = seen.pipeline
    return seen.approvers, seen.objectors, seen.unresolved_discussions, pipeline.checks, pipeline.missing


def _remembering(request: MergeRequest, key: str) -> MergeRequest:
    return request.but(reported=(*request.reported, key)[-_MOST_REMEMBERED:])


class _Look:
    def __init__(
        self, request: MergeRequest, seen: Snapshot, policy: Policy, finished: bool, *deeds: Deed
    ) -> None:
        # The head is the agent's own, and its last word.
        self.finished = finished
        self.before = request.seen
        self.seen = seen
        self.request = request.but(seen=seen.but(comments=()), stale=False)
        self.policy = policy
        self.deeds = list(deeds)

    def first(self, key: str) -> bool:
        """Whether this is new. It never is again."""
        if key in self.request.reported:
            return False
        self.request = _remembering(self.request, key)
        return True

    def follow_approvals(self) -> None:
        seen, before = self.seen, self.before
        same_target = seen.target == before.target
        # An approval that first shows together with a commit or a target may have been given before it.
        self._change(
            endorsers=tuple(
                user
                for user in seen.approvers
                if seen.head == before.head
                and same_target
                and (user in self.request.endorsers or user not in before.approvers)
            )
        )
        if seen.head != before.head or not same_target:
            self._change(votes=())
        # A pipeline that merely runs again voids nothing: the merge waits for it.
        blocked = seen.draft or seen.conflict or seen.pipeline.checks is Checks.FAILED
        outdated = self.request.asked != seen.head or not same_target
        if self.request.asked and (outdated or blocked or seen.state == "closed"):
            self._change(asked="", approval=None, refusal="")
        if seen.state != "open" or not self.request.asked:
            return
        approval = self.request.approval
        if approval and approval.automatic and (not self._without_a_click() or seen.unresolved_discussions):
            self._change(asked="", approval=None)
        elif approval and seen.unresolved_discussions:
            self.request = refused(self.request, review_words.unresolved(seen))
        elif _on_the_card(seen) != _on_the_card(before):
            # Whatever made the last try fail may be over.
            self._change(refusal="")
            self.deeds.append(Deed(Step.REDRAW))

    def apply_rules(self, inspection: Inspection, started_by: str) -> None:
        """Every merge follows a look, so this is the check that no route passes by."""
        before, needed = self.request, quorum(inspection.rule, started_by, self.policy.people)
        self._change(inspection=inspection, quorum=needed)
        if approval := before.approval:
            people = approval.people or (approval.by,)
            if needed.count if approval.by_reaction else not needed.met_by(people):
                self._change(asked="", approval=None)
        elif before.asked and (before.inspection, before.quorum) != (inspection, needed):
            self.deeds += [] if Deed(Step.REDRAW) in self.deeds else [Deed(Step.REDRAW)]

    def drop_homeless_replies(self) -> None:
        there = {comment.discussion for comment in self.seen.comments}
        replies = (
            r.but(discussions=tuple(d for d in r.discussions if d in there)) for r in self.request.replies
        )
        self._change(replies=tuple(reply for reply in replies if reply.discussions))

    def judge_pipeline(self) -> None:
        pipeline = self.seen.pipeline
        if pipeline.checks is Checks.FAILED and self.first(f"failed:{pipeline.id}"):
            self._count_failure()
        if pipeline.checks is Checks.PASSED and self.first(f"passed:{pipeline.id}"):
            self._change(failures=0, tripped=False)
            self.deeds.append(Deed(Step.PASSED))

    def hear_comments(self) -> None:
        heard = set(self.request.heard)
        # A reply in a resolved discussion is born resolved, and counts once that is reopened.
        new = [comment for comment in self.seen.comments if not (comment.id in heard or comment.resolved)]
        self._change(heard=(*self.request.heard, *(comment.id for comment in new)))
        sorts = [(self.policy.hearing(comment), comment) for comment in new]
        for step, event in ((Step.REVIEW, "review_comment"), (Step.BOT_REVIEW, "bot_comment")):
            if theirs := [comment for sort, comment in sorts if sort is step]:
                self._pass_on(step, theirs, self._route(event), event)
        held = [comment for sort, comment in sorts if sort is Step.HOLD]
        # Where not even an operator's words go to the agent, there is nothing to ask about a stranger's.
        if self.policy.reaction("review_comment").route() is not Route.PEOPLE:
            # One ask for each, so that accepting one person's words lets in nobody else's.
            for stranger in dict.fromkeys(comment.author for comment in held):
                self._pass_on(Step.HOLD, [comment for comment in held if comment.author == stranger])

    def judge_conflict(self) -> None:
        quiet = self.request.tripped or self.request.awaits("conflict")
        if not self.seen.conflict:
            # A forge shows none while it checks a new commit, so only a green one ends the run of them.
            if self.seen.pipeline.checks.green:
                self._change(
                    sent={e: count for e, count in self.request.sent.items() if e != "merge_conflict"}
                )
        elif not quiet and self.first(key := f"conflict:{self.seen.head}"):
            route = self._route("merge_conflict")
            message = self._errand(key, Errand(kind="conflict")) if route is Route.AGENT else ""
            self.deeds.append(Deed(Step.CONFLICT, message, route=route))

    def seek_approval(self) -> None:
        seen, request = self.seen, self.request
        if not ready(seen) or request.approval:
            return
        hindered = seen.unresolved_discussions or request.refusal or request.change_request
        if not hindered and (approval := self._without_a_click()):
            self._change(asked=seen.head, approval=approval)
        elif not request.asked:
            self._change(asked=seen.head, looked=request.looked or seen.head)
            self.deeds.append(Deed(Step.ASK))

    def conclude(self, session: Session) -> None:
        seen = self.seen
        if self.first(seen.state):
            self._change(tripped=False)
            self.deeds.append(Deed(Step.MERGED if seen.state == "merged" else Step.CLOSED))
        known = seen.state == "closed" or not self.policy.monitor_post_merge or self._judge_target()
        # Once only, so that a restored session stays.
        if (
            known
            and at_rest(session)
            and not self.request.awaits("after_merge")
            and not needs_opening(session.but(merge_request=self.request))
            and self.first("end")
        ):
            self.deeds.append(Deed(Step.FINISH))

    def _judge_target(self) -> bool:
        """Whether every pipeline that follows the merge has ended."""
        runs = [("", self.seen.target_pipeline), *((run.name, run) for run in self.seen.tag_pipelines)]
        for tag, run in runs:
            if not run or run.checks not in (Checks.PASSED, Checks.FAILED):
                continue
            if self.first(key := f"after:{run.id}:{run.checks}"):
                event = "tag_pipeline_failed" if tag else "main_pipeline_failed"
                route = self.policy.reaction(event).route()
                sent = run.checks is Checks.FAILED and route is Route.AGENT
                message = self._errand(key, Errand(kind="after_merge", event=event)) if sent else ""
                self.deeds.append(Deed(Step.AFTER_MERGE, message, pipeline=run, tag=tag, route=route))
        return all(run and run.checks is not Checks.RUNNING for _, run in runs)

    def _count_failure(self) -> None:
        self._change(failures=self.request.failures + 1)
        if self.policy.reaction("pipeline_failed").route() is Route.PEOPLE:
            self.deeds.append(Deed(Step.FAILED, pipeline=self.seen.pipeline, route=Route.PEOPLE))
        elif not self.request.tripped:
            self._change(tripped=self.request.failures > self.policy.most_failures)
            step = Step.TRIPPED if self.request.tripped else Step.FAILED
            self.deeds.append(Deed(step, pipeline=self.seen.pipeline))

    def _route(self, event: str) -> Route:
        """Counts what goes to the agent."""
        sent = self.request.sent.get(event, 0)
        if (route := self.policy.reaction(event).route(sent)) is Route.AGENT:
            self._change(sent=self.request.sent | {event: sent + 1})
        return route

    def _pass_on(self, step: Step, new: list[Comment], route: Route = Route.HELD, event: str = "") -> None:
        for batch in comments.batches(new):
            discussions = tuple(dict.fromkeys(comment.discussion for comment in batch if comment.discussion))
            errand = Errand(
                kind="review", discussions=discussions, event=event if route is Route.AGENT else ""
            )
            message = "" if route is Route.PEOPLE else self._errand(f"review:{batch[0].id}", errand)
            self.deeds.append(Deed(step, message, tuple(batch), route=route))

    def _without_a_click(self) -> Approval | None:
        if self.seen.pipeline.missing or self.seen.objectors:
            return None
        names = map(self.policy.approver, self.request.endorsers if self.policy.auto_merge else ())
        needed = self.request.quorum
        endorsers = needed.counted(names)
        if endorsers and needed.met_by(everyone := needed.counted([*endorsers, *self.request.votes])):
            return _approval(self.seen, everyone[: max(needed.count, 1)]).but(automatic=True)
        # Nobody has read it, so checks must have run, and no comment may be waiting for its answer.
        sound = (
            self.finished and self.seen.pipeline.checks is Checks.PASSED and not self.request.awaits("review")
        )
        found = self.request.inspection.flags if self.request.inspection else ()
        sound &= not needed.count and all(flag.name not in (SECRET, UNREAD) for flag in found)
        if sound and self.policy.reaction("needs_approval").action == "merge":
            return Approval(commit=self.seen.head, by="pinard", automatic=True, by_reaction=True)
        return None

    def _errand(self, key: str, errand: Errand) -> str:
        id = digest(f"{self.seen.number} {key}")
        self._change(errands=self.request.errands | {id: errand})
        return id

    def _change(self, **changes: Any) -> None:
        self.request = self.request.but(**changes)
