"""Adopting a merge request that Pinard did not open, and letting one go."""

from collections.abc import Iterable

from pinard_core.model.commands import Command, Result
from pinard_core.model.errors import Refused
from pinard_core.model.forge import MergeRequest, Snapshot
from pinard_core.model.names import check_branch, digest
from pinard_core.model.record import Stored
from pinard_core.model.sessions import Origin, Session

# The hold on a new session until its merge request has been read in full.
READING = "adoption"


class _Tracking(Command):
    """The project is named by `vigne` or `repo`, or else is the session's."""

    vigne: str = ""
    repo: str = ""
    number: int | None = None
    session: str = ""

    @property
    def named(self) -> str:
        return self.session

    @property
    def gist(self) -> str:
        return f"{self.vigne or self.repo} !{self.number}" if self.number else ""


class TrackMr(_Tracking):
    verb = "track-mr"

    origin: Origin

    @property
    def adoption(self) -> str:
        """The id of the record that will tell the outcome."""
        return digest(self.id)


class UntrackMr(_Tracking):
    verb = "untrack-mr"


class Adoption(Stored):
    """A wish to track a merge request, kept while the forge is asked about it."""

    table = "adoptions"
    public = True
    collected = True

    vigne: str
    number: int = 0
    # In place of a number: the branch whose merge request is to be opened first.
    cuvee: str = ""
    session: str = ""
    parcelle: str = ""
    by: str
    origin: Origin
    # Nobody waits for the outcome, so it is tried until the forge answers.
    imported: bool = False
    # The session was given a task for it, so it too is tried until the forge answers.
    continues: bool = False
    # The ids of comments that the agent gets as a task, and so not as feedback.
    heard: tuple[str, ...] = ()
    # What another tool has already dealt with. With no `last_note`, that is every comment so far.
    last_note: int | None = None
    last_pipeline: str = ""
    failures: int = 0
    result: Result | None = None

    @property
    def ended(self) -> bool:
        return self.result is not None


def carries(session: Session, vigne: str, number: int) -> bool:
    request = session.merge_request
    return session.vigne == vigne and request is not None and request.seen.number == number


def owner(sessions: Iterable[Session], vigne: str, branch: str) -> Session | None:
    """The live session that pushes to that branch."""
    at_work = (session for session in sessions if not (session.ending or session.post == "reviewer"))
    return next((session for session in at_work if (session.vigne, session.branch) == (vigne, branch)), None)


def let_go(request: MergeRequest) -> MergeRequest:
    return request.but(untracked=True, asked="", approval=None, tripped=False, stale=False)


def taken_up(request: MergeRequest) -> MergeRequest:
    """The merge request with its cursor, and nothing that waited on an earlier session or its cards."""
    return let_go(request).but(untracked=False, errands={}, change_request="")


def first_seen(adoption: Adoption, seen: Snapshot) -> MergeRequest:
    last, pipeline = adoption.last_note, seen.pipeline
    # The other tool knows a pipeline by the number in its address. Our id for it says more.
    told = adoption.last_pipeline and pipeline.url.endswith(f"/{adoption.last_pipeline}")
    heard = tuple(c.id for c in seen.comments if last is None or (c.id.isdecimal() and int(c.id) <= last))
    return MergeRequest(
        seen=seen.but(comments=()),
        heard=heard,
        skipped=len(heard),
        failures=adoption.failures,
        reported=(f"{pipeline.checks}:{pipeline.id}",) if told else (),
    )


def check_pushable(seen: Snapshot, default_branch: str) -> None:
    """Refuse a merge request to which no session could add a commit."""
    name = f"!{seen.number}"
    if seen.state != "open":
        raise Refused(f"{name} is {seen.state}, so there is nothing to look after.")
    if seen.from_fork:
        raise Refused(f"{name} comes from a fork, where Pinard cannot push.")
    if seen.branch == default_branch:
        raise Refused(f"{name} comes from {default_branch}, and Pinard never pushes to the default branch.")


def given(session: Session, request: MergeRequest, default_branch: str) -> Session:
    """The session with that merge request. Refuses whatever would send its pushes astray."""
    seen, own = request.seen, session.merge_request
    name = f"!{seen.number}"
    check_pushable(seen, default_branch)
    if own and own.seen.number != seen.number and own.seen.state == "open" and not own.untracked:
        raise Refused(f"{session.id} already looks after !{own.seen.number}. Let that go first: untrack-mr.")
    if seen.branch != session.branch and session.work.head:
        raise Refused(f"{session.id} has commits of its own, on another branch. Name no session to get one.")
    if seen.branch != session.branch and not session.push_url:
        raise Refused(f"{name} is on the local forge, where it stays with the session of {seen.branch}.")
    if seen.branch != session.branch and seen.target != session.target:
        # Its next push would carry all of its own target into the merge request.
        raise Refused(
            f"{session.id} started from {session.target}, and {name} merges into {seen.target}. "
            "Name no session to get one."
        )
    branch, target = check_branch(seen.branch), check_branch(seen.target)
    return session.but(branch=branch, target=target, merge_request=request)
