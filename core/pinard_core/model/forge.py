"""Merge requests, in words that fit every forge."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from pydantic import Field

from pinard_core.model.approvals import Quorum, Rule, Rules
from pinard_core.model.cards import Image, Part, Tone
from pinard_core.model.issues import Comment
from pinard_core.model.record import Record

ReviewState = Literal["open", "merged", "closed"]
# Why a pipeline waits for a person. Each is also the kind of the ask that it raises.
Blocked = Literal["", "setup_failed", "run_checks"]


HELD = "A commit seems to hold a secret, so nothing was pushed."
MOST_LEAKS = 30


class Checks(StrEnum):
    NONE = "none"  # The project has no pipeline. One that has not started yet is RUNNING.
    RUNNING = "running"
    PASSED = "passed"
    FAILED = "failed"

    @property
    def green(self) -> bool:
        return self in (Checks.NONE, Checks.PASSED)


class Pipeline(Record):
    # Differs for each run, and is the same after a restart: a failure is counted once by it.
    id: str = ""
    checks: Checks
    # With NONE: the project has CI, and none of it ran on this commit. Only a click merges it.
    missing: bool = False
    # With RUNNING: it gives no verdict until a person acts. `failure_log` says why.
    blocked: Blocked = ""
    # With RUNNING, by name: checks that were cancelled or wait for a person, and so never end by themselves.
    stopped: tuple[str, ...] = ()
    # With RUNNING, by name: checks that the forge requires, and that have yet to appear.
    awaited: tuple[str, ...] = ()
    # With RUNNING: it has not started, and waits for another run to end.
    queued: bool = False
    # Kinds of check that Pinard may not read, such as "check runs". Only a click merges past them.
    unread: tuple[str, ...] = ()
    name: str = ""
    url: str = ""


class FileChange(Record):
    path: str
    added: int = 0
    removed: int = 0


class Proposal(Record):
    """What a forge needs to open a merge request."""

    branch: str
    target: str
    title: str
    description: str
    head: str = ""
    # The start of the description, which is the agent's, and which `reword` may replace.
    account: str | None = None


class WriteUp(Record):
    """The title and description that an agent gave its work."""

    title: str
    description: str
    # How many `merged_heads` its session had when that turn ended. None until then.
    merged: int | None = None
    # The number of the merge request that has been given it.
    written: int = 0


class Author(Record):
    name: str
    email: str

    def __str__(self) -> str:
        return f"{self.name} <{self.email}>"


class Screenshots(Record):
    """The images that an agent shared for one commit, and those that have no commit yet."""

    commit: str = ""
    images: tuple[Image, ...] = ()
    pending: tuple[Image, ...] = ()
    # The pending ones are of an earlier turn, whose work was not committed or not pushed.
    held: bool = False


class Snapshot(Record):
    """A merge request as its forge shows it now."""

    number: int
    url: str = ""
    state: ReviewState = "open"
    head: str
    # The target branch's tip, while it is open. Empty if the forge does not say.
    base: str = ""
    draft: bool = False
    conflict: bool = False
    # The forge takes it only once the branch has been brought up to date with its target.
    behind: bool = False
    # Each of the forge's other rules that stops a merge now, as a sentence. No merge is sent past one.
    blockers: tuple[str, ...] = ()
    # It is in the forge's merge train or queue.
    queued: bool = False
    # How it would land, for the card: "squash", "merge train" and the like. Empty for a merge commit.
    method: str = ""
    # The verdict on `head`.
    pipeline: Pipeline
    title: str = ""
    branch: str = ""
    target: str = ""
    # Who opened it. Empty if the forge does not say.
    author: str = ""
    # It can be long, so it is never stored or sent.
    description: str = Field(default="", exclude=True)
    # The ref under which the project itself has `head`, even for a fork, such as refs/pull/5/head.
    head_ref: str = ""
    # Its branch is in another project, where Pinard cannot push.
    from_fork: bool = False
    # Every comment, oldest first. They are not kept in the session's record.
    comments: tuple[Comment, ...] = ()
    unresolved_discussions: int = 0
    # Who has approved it on the forge. A forge may keep an approval across a push.
    approvers: tuple[str, ...] = ()
    # Whose request for changes stands there. Only a click merges past one.
    objectors: tuple[str, ...] = ()
    # Once merged: the commit that the target branch got, and that commit's pipeline.
    merged_as: str = ""
    target_pipeline: Pipeline | None = None
    # The newest pipeline of each tag on that commit, named after the tag.
    tag_pipelines: tuple[Pipeline, ...] = ()


class RecentComment(Record):
    # Of its merge request.
    number: int
    # With the id that a snapshot gives it.
    comment: Comment
    created_at: datetime
    updated_at: datetime
    # Whatever the plugin needs to find its editors.
    ref: str = ""


class RecentComments(Record):
    """What was lately written on any of a project's merge requests."""

    # Pinard's own.
    account: str
    # By the forge's clock.
    now: datetime
    comments: tuple[RecentComment, ...] = ()


class MergeResult(Record):
    # `waiting`: the forge is checking again, or has queued it, and a later snapshot will tell.
    # `moved`: the branch is no longer at the commit that was named.
    outcome: Literal["merged", "waiting", "moved", "refused"]
    reason: str = ""


class Approval(Record):
    # It moves on with an update that leaves the change the same.
    commit: str
    by: str
    # Not by a click: given on the forge and taken up by `auto_merge`, or else by the `merge` reaction.
    automatic: bool = False
    by_reaction: bool = False
    # Each of those whom `by` names, where it took several.
    people: tuple[str, ...] = ()
    # It waits for its turn in a run of merges.
    queued: bool = False
    # How often the branch has been brought up to date for it.
    updates: int = 0


class Flag(Record):
    """Something that deserves a look. It names places, and quotes no line."""

    name: str
    where: str
    # More of them than `where` has room for, each as a path or as "path:line".
    places: tuple[str, ...] = ()


class Leak(Record):
    """Where a commit that is not yet pushed has a secret."""

    commit: str
    place: str


class Inspection(Record):
    """What git shows of the change that a commit would land."""

    commit: str
    target: str
    rules: Rules = Rules()
    # False: git could not read it, and each later look tries again.
    read: bool = False
    # The target's tip, and the files that it would have after the merge.
    base: str = ""
    tree: str = ""
    conflict: bool = False
    # The commit has all of the target.
    up_to_date: bool = True
    # What people approve. It stays while a push or a moved base leaves what would land the same.
    change: str = ""
    # The newest of the commits that have made this same change.
    commits: tuple[str, ...] = ()
    # The list of files for the card, and a digest of the whole list.
    files: Part | None = None
    outline: str = ""
    flags: tuple[Flag, ...] = ()
    rule: Rule = Rule()
    # What has changed since the last look.
    since: tuple[Part, ...] = ()


class Errand(Record):
    """Feedback that the agent has yet to answer."""

    kind: Literal["review", "conflict", "after_merge", "setup"]
    # Where its answer belongs.
    discussions: tuple[str, ...] = ()
    # The event whose time to escalation runs until it is answered. Empty for what is held back.
    event: str = ""


class Trouble(Record):
    since: datetime
    escalated: bool = False


class OwedReply(Record):
    """The agent's answer to a message, until it has been posted in all of these discussions."""

    message: str
    text: str
    discussions: tuple[str, ...]


class Note(Record):
    """Something that is known about a file or a line, to be shown beside it."""

    path: str
    # In the new version. 0: the file as a whole.
    line: int = 0
    label: str
    text: str = ""
    tone: Tone = "neutral"


class Evidence(Record):
    """What Pinard has found out about one commit, besides its checks."""

    commit: str
    # One word, for programs. `none` if there is nothing to find out.
    state: str
    # For the merge card: what it says, and the labels of the options that it adds.
    parts: tuple[Part, ...] = ()
    options: dict[str, str] = {}
    notes: tuple[Note, ...] = ()
    # Nobody is asked to approve while this is set. Whoever sets it must clear it by a deadline.
    holds_card: bool = False
    # Only a click merges past it.
    needs_click: bool = False
    # The same, and it takes a new card and a new approval: see `MergeRequest.warned`.
    warning: str = ""


class MergeRequest(Record):
    """The last snapshot, and what Pinard has done about it."""

    seen: Snapshot
    # The commit that people were last asked to approve.
    asked: str = ""
    # What that card warned of. A new warning takes a new card.
    warned: tuple[str, ...] = ()
    # How many files the agent has left uncommitted, for the card.
    uncommitted: int = 0
    approval: Approval | None = None
    inspection: Inspection | None = None
    # By name, as in `new_tests`. Read it through `evidence_now`, as some may be of an earlier commit.
    evidence: dict[str, Evidence] = {}
    # Stands for the evidence that the card was last drawn with.
    evidence_drawn: str = ""
    quorum: Quorum = Quorum()
    # Who has approved the head in Pinard.
    votes: tuple[str, ...] = ()
    # The commit of the last card that anyone clicked on, or else of the first card.
    looked: str = ""
    # The id of a message that requests changes, until the agent has answered it.
    change_request: str = ""
    # Why the forge would not merge what was approved.
    refusal: str = ""
    # It is in the forge's train or queue on that approval.
    joined: bool = False
    # The id of a blocked, stopped or failed pipeline that a person has told to run.
    unblocked: str = ""
    # Failed pipelines in a row.
    failures: int = 0
    tripped: bool = False
    # By event: how often other feedback has gone to the agent, and what is being timed for escalation.
    sent: dict[str, int] = {}
    troubles: dict[str, Trouble] = {}
    # Keys of what has been reported, so that nothing is reported twice.
    reported: tuple[str, ...] = ()
    # The ids of the comments that have been dealt with.
    heard: tuple[str, ...] = ()
    # How many of the first of those were there before it was adopted, and so went to no agent.
    skipped: int = 0
    # By the id of the message.
    errands: dict[str, Errand] = {}
    replies: tuple[OwedReply, ...] = ()
    # Those of the forge's approvers whose approval was seen to arrive while the head was this one.
    endorsers: tuple[str, ...] = ()
    # The forge did not answer when it was last asked, so `seen` may be out of date.
    stale: bool = False
    # Someone let it go with `untrack-mr`, or gave it to another session.
    untracked: bool = False

    @property
    def heads(self) -> tuple[str, ...]:
        """Its head, and the earlier ones that made the same change, as before the forge rebased it."""
        same = self.inspection.commits if self.inspection else ()
        return same if self.seen.head in same else (self.seen.head,)

    @property
    def evidence_now(self) -> dict[str, Evidence]:
        """The evidence for its head. Once approved, it outlasts an update that leaves the change the same."""
        commits = self.heads if self.approval else (self.seen.head,)
        return {name: each for name, each in self.evidence.items() if each.commit in commits}

    @property
    def card_is_held(self) -> bool:
        return not self.asked and any(each.holds_card for each in self.evidence_now.values())

    def awaits(self, kind: str) -> bool:
        return any(errand.kind == kind for errand in self.errands.values())
