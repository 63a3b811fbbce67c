"""The merge-request rules: from a forge's snapshot to what must happen next. They hold for every forge."""

from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from pinard_core.config.reactions import Reaction, Route
from pinard_core.features.merges.model import comments, merge_state, words
from pinard_core.features.merges.model.flags import SECRET, UNREAD
from pinard_core.model.approvals import BY_ALERT, quorum
from pinard_core.model.forge import (
    Approval,
    Checks,
    Errand,
    Evidence,
    Inspection,
    MergeRequest,
    Pipeline,
    Snapshot,
)
from pinard_core.model.issues import Comment
from pinard_core.model.names import digest
from pinard_core.model.sessions import Session, Work


class Step(Enum):
    OPENED = auto()
    PASSED = auto()
    FAILED = auto()
    TRIPPED = auto()
    BLOCKED = auto()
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


class Action(NamedTuple):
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

    def step_for(self, comment: Comment) -> Step | None:
        """What to do with a comment. None for one that nobody needs to hear."""
        name = comment.author.lower()
        if comment.ours or name in self.ignored:
            return None
        if name in self.bots:
            return Step.BOT_REVIEW
        if self.trusted(comment.author):
            return Step.REVIEW
        return None if comment.bot else Step.HOLD


def review(
    session: Session,
    seen: Snapshot,
    policy: Policy,
    inspection: Inspection | None = None,
    starts: Mapping[str, Evidence] | None = None,
) -> tuple[MergeRequest, list[Action]]:
    """The merge request once the snapshot is taken in, and what to tell whom. Only a block is told twice.

    `starts` is the evidence for a head that has none of that name yet.
    """
    known = session.merge_request
    work = session.work
    own = seen.head == work.head or bool(inspection and work.head in inspection.commits)
    finished = own and not (session.busy or work.uncommitted or work.push_error)
    finished &= session.last_turn not in ("interrupted", "failed")
    # No person has read what an alert asked for, so a person must read the result.
    may_merge_unread = finished and session.started_by != BY_ALERT
    if known and known.seen.number == seen.number:
        look = _Look(known, seen, policy, work, may_merge_unread)
    else:
        look = _Look(MergeRequest(seen=seen), seen, policy, work, may_merge_unread, Action(Step.OPENED))
    look.first(f"head:{seen.head}")
    look.follow_approvals(inspection)
    if inspection:
        look.apply_rules(inspection, session.started_by)
    look.drop_orphaned_replies()
    if seen.state == "open":
        look.first(f"head:{session.work.head}")
        # Commits made in the middle of a turn are not the agent's last word.
        # Nor are those that could not be signed, which a forge that needs no push sees all the same.
        unsigned = work.push_error and not session.push_url
        settled = seen.head == work.head or not (session.busy or unsigned)
        # The pipeline comes first: it alone is outdated by a fix for one of the others.
        if settled:
            look.judge_pipeline()
        look.hear_comments()
        if settled:
            look.judge_conflict()
            look.follow_evidence(starts or {})
            look.seek_approval()
    else:
        look.conclude(session)
    return look.request, look.actions


def _on_the_card(request: MergeRequest) -> object:
    """What can change there while the commit stays."""
    seen = request.seen
    people = request.uncommitted, seen.approvers, seen.objectors, seen.unresolved_discussions
    return people, seen.pipeline.but(id="", url=""), seen.blockers, seen.behind, seen.queued, seen.method


def _drawn(found: Inspection | None) -> object:
    return found and found.but(base="", tree="")


class _Look:
    def __init__(
        self,
        request: MergeRequest,
        seen: Snapshot,
        policy: Policy,
        work: Work,
        may_merge_unread: bool,
        *actions: Action,
    ) -> None:
        # The change is the agent's own, and its last word.
        self.may_merge_unread = may_merge_unread
        self.before = request.seen
        self.withdrawn = work.withdrawn
        self.seen = seen
        self.request = request.but(seen=seen.but(comments=()), stale=False, uncommitted=len(work.uncommitted))
        found = (each.warning for each in self.request.evidence_now.values())
        self.warnings = (*merge_state.warnings(seen, work), *filter(None, found))
        self.policy = policy
        self.actions = list(actions)
        self.redraws = _on_the_card(self.request) != _on_the_card(request)

    def first(self, key: str) -> bool:
        """Whether this is new. It never is again."""
        if key in self.request.reported:
            return False
        self.request = merge_state.remembering(self.request, key)
        return True

    def follow_approvals(self, inspection: Inspection | None) -> None:
        """Keep what people said of the change for as long as it is the change that would land."""
        seen, before, request = self.seen, self.before, self.request
        same = self._same_change(inspection)
        # An approval that first shows together with a commit or a target may have been given before it.
        fresh = set(seen.approvers) - set(before.approvers) if seen.head == before.head else set()
        endorsers = [user for user in seen.approvers if user in request.endorsers or user in fresh]
        if request.approval and request.approval.updates:
            # Some forges list an approval only under its own commit, which Pinard's update has replaced.
            withdrawn = set(before.approvers) if seen.head == before.head else set()
            endorsers += [user for user in request.endorsers if user not in (*endorsers, *withdrawn)]
        self._change(endorsers=tuple(endorsers) if same else (), votes=request.votes if same else ())
        self._change(joined=seen.queued and (request.joined or request.approval is not None))
        if same and request.approval:
            self._change(asked=seen.head, approval=request.approval.but(commit=seen.head))
        # A pipeline that merely runs again voids nothing: the merge waits for it.
        stopped = (
            seen.draft or seen.conflict or seen.pipeline.checks is Checks.FAILED or seen.pipeline.blocked
        )
        unwarned = seen.state == "open" and not set(self.warnings) <= set(request.warned)
        outdated = (
            self.request.asked != seen.head
            or not same
            or unwarned
            or (self.withdrawn and seen.state == "open")
        )
        if request.asked and unwarned:
            self._change(votes=())
        if request.asked and (outdated or stopped or seen.state == "closed"):
            self._change(asked="", approval=None, refusal="")
            if request.approval and not (same or request.approval.automatic) and seen.head == before.head:
                self._change(refusal=words.voided(request.approval))
        if seen.state != "open" or not self.request.asked:
            return
        approval = self.request.approval
        if approval and approval.automatic and (not self._without_a_click() or seen.unresolved_discussions):
            self._change(asked="", approval=None)
        elif approval and request.joined and not seen.queued:
            self.request = merge_state.refused(self.request, words.left_the_queue(seen))
        elif approval and seen.unresolved_discussions:
            self.request = merge_state.refused(self.request, words.unresolved(seen))
        elif self.redraws:
            # Whatever made the last try fail may be over.
            self._change(refusal="")
            self._redraw()

    def _same_change(self, inspection: Inspection | None) -> bool:
        seen, before, known = self.seen, self.before, self.request.inspection
        if seen.target != before.target:
            return False
        if inspection and known and known.commit == before.head:
            return inspection.change == known.change and before.head in (seen.head, *inspection.commits)
        return seen.head == before.head

    def apply_rules(self, inspection: Inspection, started_by: str) -> None:
        """Apply the rules on who approves. Every merge follows a look, so no route passes this by."""
        before, needed = self.request, quorum(inspection.rule, started_by, self.policy.people)
        self._change(inspection=inspection, quorum=needed)
        if approval := before.approval:
            people = approval.people or (approval.by,)
            if needed.count if approval.by_reaction else not needed.met_by(people):
                self._change(asked="", approval=None)
        elif before.asked and (_drawn(before.inspection), before.quorum) != (_drawn(inspection), needed):
            self._redraw()

    def drop_orphaned_replies(self) -> None:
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
            self.actions.append(Action(Step.PASSED))
        # At every look, so that it never stays blocked with no ask, as after an answer that mended nothing.
        if pipeline.blocked and not self.request.awaits("setup"):
            self.actions.append(Action(Step.BLOCKED, pipeline=pipeline))

    def hear_comments(self) -> None:
        heard = set(self.request.heard)
        # A reply in a resolved discussion is born resolved, and counts once that is reopened.
        new = [comment for comment in self.seen.comments if not (comment.id in heard or comment.resolved)]
        self._change(heard=(*self.request.heard, *(comment.id for comment in new)))
        sorts = [(self.policy.step_for(comment), comment) for comment in new]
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
            self.actions.append(Action(Step.CONFLICT, message, route=route))

    def follow_evidence(self, starts: Mapping[str, Evidence]) -> None:
        if not self.request.approval:
            self._change(evidence=dict(sorted({**starts, **self.request.evidence_now}.items())))
        drawn = digest(repr(now), 16) if (now := self.request.evidence_now) else ""
        if self.request.asked and drawn != self.request.evidence_drawn:
            self._redraw()
        self._change(evidence_drawn=drawn)

    def seek_approval(self) -> None:
        seen, request = self.seen, self.request
        if not merge_state.ready(seen) or request.approval or self.withdrawn:
            return
        hindered = seen.unresolved_discussions or request.refusal or request.change_request
        if not hindered and (approval := self._without_a_click()):
            self._change(asked=seen.head, warned=(), approval=approval)
        elif not (request.asked or request.card_is_held):
            self._change(asked=seen.head, warned=self.warnings, looked=request.looked or seen.head)
            self.actions.append(Action(Step.ASK))

    def conclude(self, session: Session) -> None:
        seen = self.seen
        if self.first(seen.state):
            self._change(tripped=False)
            self.actions.append(Action(Step.MERGED if seen.state == "merged" else Step.CLOSED))
        known = seen.state == "closed" or not self.policy.monitor_post_merge or self._judge_target()
        # Once only, so that a restored session stays.
        if (
            known
            and merge_state.at_rest(session)
            and not self.request.awaits("after_merge")
            and not merge_state.needs_opening(session.but(merge_request=self.request))
            and self.first("end")
        ):
            self.actions.append(Action(Step.FINISH))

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
                self.actions.append(Action(Step.AFTER_MERGE, message, pipeline=run, tag=tag, route=route))
        # There is nothing left to hold back, and a newer commit often cancels a run.
        return all(run and (run.checks is not Checks.RUNNING or run.stopped) for _, run in runs)

    def _count_failure(self) -> None:
        self._change(failures=self.request.failures + 1)
        if self.policy.reaction("pipeline_failed").route() is Route.PEOPLE:
            self.actions.append(Action(Step.FAILED, pipeline=self.seen.pipeline, route=Route.PEOPLE))
        elif not self.request.tripped:
            self._change(tripped=self.request.failures > self.policy.most_failures)
            step = Step.TRIPPED if self.request.tripped else Step.FAILED
            self.actions.append(Action(step, pipeline=self.seen.pipeline))

    def _route(self, event: str) -> Route:
        """Where that event's feedback goes. It counts what goes to the agent."""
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
            self.actions.append(Action(step, message, tuple(batch), route=route))

    def _without_a_click(self) -> Approval | None:
        if self.warnings or any(each.needs_click for each in self.request.evidence_now.values()):
            return None
        names = map(self.policy.approver, self.request.endorsers if self.policy.auto_merge else ())
        needed = self.request.quorum
        endorsers = needed.counted(names)
        if endorsers and needed.met_by(everyone := needed.counted([*endorsers, *self.request.votes])):
            return merge_state.approval_by(self.seen, everyone[: max(needed.count, 1)]).but(automatic=True)
        # Nobody has read it, so checks must have run, and no comment may be waiting for its answer.
        sound = (
            self.may_merge_unread
            and self.seen.pipeline.checks is Checks.PASSED
            and not self.request.awaits("review")
        )
        found = self.request.inspection.flags if self.request.inspection else ()
        sound &= not needed.count and all(flag.name not in (SECRET, UNREAD) for flag in found)
        if sound and self.policy.reaction("needs_approval").action == "merge":
            return Approval(commit=self.seen.head, by="pinard", automatic=True, by_reaction=True)
        return None

    def _redraw(self) -> None:
        if Action(Step.REDRAW) not in self.actions:
            self.actions.append(Action(Step.REDRAW))

    def _errand(self, key: str, errand: Errand) -> str:
        id = digest(f"{self.seen.number} {key}")
        self._change(errands=self.request.errands | {id: errand})
        return id

    def _change(self, **changes: Any) -> None:
        self.request = self.request.but(**changes)
