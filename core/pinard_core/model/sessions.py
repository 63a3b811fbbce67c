"""A session: one task, given to one agent. `lifecycle` says how it changes."""

import re
from collections.abc import Mapping
from datetime import datetime
from enum import StrEnum, auto
from typing import Literal

from pinard_core.model.forge import Author, Checks, Leak, MergeRequest, Screenshots, WriteUp
from pinard_core.model.record import Record, Stored
from pinard_core.model.text import headline, without_tokens


class Usage(Record):
    """Tokens and cost. None stands for a figure that the agent does not report."""

    tokens: int | None = None
    usd: float | None = None

    def plus(self, other: "Usage") -> "Usage":
        tokens = [count for count in (self.tokens, other.tokens) if count is not None]
        costs = [cost for cost in (self.usd, other.usd) if cost is not None]
        return Usage(tokens=sum(tokens) if tokens else None, usd=sum(costs) if costs else None)

    @property
    def words(self) -> str:
        tokens = f"{self.tokens:,} tokens" if self.tokens is not None else ""
        return ", ".join(filter(None, (tokens, f"${self.usd:.2f}" if self.usd is not None else "")))


def dollars(usd: float) -> str:
    return f"${usd:,.2f}" if usd >= 0.005 or not usd else f"${usd:.4f}"


Post = Literal["worker", "reviewer", "regisseur", "maitre"]
Confinement = bool | Literal["auto", "outer"]
Ending = Literal["killed", "merged", "mr_closed", "finished"]
# Why a push failed, where the agent can mend it: the state of its workspace, a conflict with what someone
# else pushed, a rewrite that drops their commits, or a rule of the forge. "" for any other cause.
PushProblem = Literal["", "workspace", "diverged", "drops", "refused"]


class State(StrEnum):
    NOT_STARTED = "not_started"
    WORKING = "working"
    IDLE = "idle"
    NEEDS_INPUT = "needs_input"
    DETECTING = "detecting"
    STUCK = "stuck"
    DONE = "done"
    TERMINATED = "terminated"


class Runtime(StrEnum):
    """Where the worker's process is. From STARTING to STOPPING it takes up a slot."""

    QUEUED = "queued"
    STARTING = "starting"
    RUNNING = "running"
    STOPPING = "stopping"
    STOPPED = "stopped"


class Status(StrEnum):
    """One word for what matters most about a session now. It is derived from the record, and never stored."""

    QUEUED = auto()
    WAITING = auto()
    STARTING = auto()
    WORKING = auto()
    NEEDS_INPUT = auto()
    DETECTING = auto()
    STUCK = auto()
    # Between turns, with no merge request.
    IDLE = auto()
    PARKED = auto()
    # Between turns, with one.
    CI_QUEUED = auto()
    CI_RUNNING = auto()
    CI_FAILED = auto()
    CI_BLOCKED = auto()
    CIRCUIT_BREAKER = auto()
    CONFLICT = auto()
    DRAFT = auto()
    REVIEWING = auto()
    MERGEABLE = auto()
    MERGING = auto()
    # Ending, or ended.
    MERGED = auto()
    MR_CLOSED = auto()
    STOPPING = auto()
    KILLED = auto()
    DONE = auto()

    @property
    def needs_a_person(self) -> bool:
        """Whether the session cannot go on until someone answers, mends or merges."""
        return self in NEEDS_A_PERSON


NEEDS_A_PERSON = frozenset(
    {Status.NEEDS_INPUT, Status.STUCK, Status.CI_BLOCKED, Status.CIRCUIT_BREAKER, Status.MERGEABLE}
)
_ENDED_AS = {"killed": Status.KILLED, "merged": Status.MERGED, "mr_closed": Status.MR_CLOSED}


class Address(Record):
    """What it takes to reach a session on the bus."""

    vignoble: str
    parcelle: str
    session: str


class Origin(Record):
    """Where something was typed. The ids mean something only to that surface."""

    surface: str
    channel: str = ""
    thread: str = ""
    message: str = ""


# Where a session is shown on the platform that it came from: under a `new` root in the channel, in the thread
# `begun` by the message that gave its task, or in one that people began and it `joined`.
Threading = Literal["new", "begun", "joined"]


class Work(Record):
    """The state of a workspace when a turn ended."""

    # The newest commit that the forge has been given, or "" while the agent has made none.
    head: str = ""
    # The first line of the newest commit's message.
    subject: str = ""
    uncommitted: tuple[str, ...] = ()
    # The agent's other branches, where they have changes that the session's branch lacks.
    side_branches: tuple[str, ...] = ()
    # The agent has taken all of its commits off the branch, so there was nothing to push in their place.
    withdrawn: bool = False
    push_error: str = ""
    # With a `push_error`: the secrets for which the push is held.
    leaks: tuple[Leak, ...] = ()
    push_problem: PushProblem = ""
    # Someone else's commits, which the push would remove.
    dropped: tuple[str, ...] = ()


class PushTries(Record):
    """What has been done about a failed push, since a turn last ended without one."""

    told: tuple[PushProblem, ...] = ()
    retries: int = 0
    # A message about it has been sent, and no turn has ended since.
    pending: bool = False


class Needs(Record):
    """What a session asks of its machine. It is recorded at spawn."""

    labels: tuple[str, ...] = ()
    # The daemon's own machine lacks its agent.
    afar: bool = False
    # The folder for its workspace on the daemon's own machine.
    workspaces: str
    # The vigne's `sandbox`, and what that came to on the daemon's own machine. None: as the session has it.
    sandbox: Confinement | None = None
    sandboxed_here: bool = False


# How a reviewer's name starts. Only hex digits follow, so no parcelle can give a worker such a name.
REVIEWER = "review--"
_REVIEWERS_NAME = re.compile(f"{REVIEWER}[0-9a-f]+")


class Session(Stored):
    table = "sessions"
    public = True

    vignoble: str
    post: Post = "worker"
    parcelle: str
    vigne: str
    # Other projects that its agent may read.
    also_reads: tuple[str, ...] = ()
    task: str
    agent: str
    # Empty: the agent's own choice.
    model: str = ""
    branch: str
    target: str
    workspace: str
    # Recorded at spawn: only the plugin that made a workspace can save its work.
    workspace_plugin: str = "worktree"
    # Recorded with its machine: a workspace that a confined agent has had is never trusted afterwards.
    sandboxed: bool = False
    # Recorded at spawn, so that nothing the agent does to the repository can redirect a push.
    push_url: str = ""
    # The host that it runs on, or "" for the daemon's own machine. See `features/remote/model.py`.
    host: str = ""
    # None if it can run nowhere else.
    needs: Needs | None = None
    unplaced: bool = False
    # How often it was taken from a host. A worker from before the last time is fenced.
    moves: int = 0
    started_by: str
    origin: Origin
    threading: Threading = "new"
    # Its task was given in a private place, so no wider one may show it.
    private: bool = False
    # Its title, where the task would make a poor one, as "fix this" would.
    subject: str = ""
    # By platform: the address of its thread there, or "" for a thread that has none.
    threads: dict[str, str] = {}
    # The issue or schedule that it is for.
    issue: int | None = None
    issue_url: str = ""
    # The forge does not keep that issue, so its number means nothing there.
    issue_apart: bool = False
    schedule: str = ""
    # For a reviewer: the session whose budget it spends.
    paid_by: str = ""
    # The plan that it is a task of.
    plan: str = ""
    # Its agent only reads until a person presses Start. See `features/plan_first`.
    planning: bool = False
    # What keeps it waiting: a sentence for people under each cause's key.
    holds: dict[str, str] = {}
    # What people call the sessions that those sentences name. See `titles.py`.
    names: dict[str, str] = {}
    created_at: datetime

    state: State = State.NOT_STARTED
    reason: str = "queued"
    # The reason, for people: what went wrong and what to do.
    detail: str = ""
    since: datetime
    # Set when the session is to end. Its state follows once the worker and workspace are gone.
    ending: Ending | None = None
    saved_ref: str = ""

    runtime: Runtime = Runtime.QUEUED
    queued_at: datetime
    worker_pid: int | None = None
    # Counts the workers that the session has had, to tell a dead one's late events from its successor's.
    launch: int = 0
    # Workers or agents lost since the last completed turn.
    losses: int = 0
    parking: bool = False
    # The background jobs that its worker had when it last came to rest. Parking waits for them.
    jobs: tuple[str, ...] = ()
    # Someone woke it for a side question, and needs a moment to ask it.
    wanted_awake: bool = False

    # What the worker has reported, up to the event numbered `last_event`.
    last_event: int = 0
    busy: bool = False
    open_requests: tuple[str, ...] = ()
    # The agent's unanswered questions.
    questions: tuple[str, ...] = ()
    last_turn: Literal["", "finished", "interrupted", "failed"] = ""
    summary: str = ""
    work: Work = Work()
    push_tries: PushTries = PushTries()
    usage: Usage = Usage()
    # What a new agent is to be told when its worker has started.
    handover: str = ""
    # What the agent last said of its progress, in this turn.
    progress: str = ""

    # Keys of the requests that someone chose to always allow.
    grants: tuple[str, ...] = ()
    merge_request: MergeRequest | None = None
    # The last commit of each request that was merged. After a squash, git has no other trace of them.
    merged_heads: tuple[str, ...] = ()
    # Stands for what Pinard last wrote into that merge request's description.
    described: str = ""
    write_up: WriteUp | None = None
    screenshots: Screenshots = Screenshots()
    # Whoever asked, as its commits credit them. It is looked up for each launch.
    author: Author | None = None

    @classmethod
    def hides(cls, id: str) -> bool:
        """A reviewer has no thread, and is in no list. Its review speaks for it."""
        return bool(_REVIEWERS_NAME.fullmatch(id))

    @property
    def ended(self) -> bool:
        return self.state in (State.DONE, State.TERMINATED)

    @property
    def address(self) -> Address:
        return Address(vignoble=self.vignoble, parcelle=self.parcelle, session=self.id)

    @property
    def conducts(self) -> bool:
        """Whether it is a conductor, which is driven like any session, but has no repository."""
        return self.post in ("regisseur", "maitre")

    @property
    def reads_only(self) -> bool:
        """Whether its agent may only read, and run nothing that the project could turn into a change."""
        return self.post == "reviewer" or self.planning

    @property
    def driver(self) -> str:
        return f"{self.agent} ({self.model})" if self.model else self.agent

    @property
    def local_branch(self) -> str:
        """The workspace's branch. It is not `branch` if that is adopted, or has another `branch_prefix`."""
        return f"pinard/{self.id}"

    @property
    def adopted(self) -> bool:
        """Whether its branch on the forge is someone else's."""
        return not self.branch.endswith(self.id)

    @property
    def target_ref(self) -> str:
        """Where the repository has the target: a server's is fetched apart from the user's own refs."""
        return f"refs/{'pinard/targets' if self.push_url else 'heads'}/{self.target}"

    @property
    def request(self) -> MergeRequest:
        """Its merge request, for code that runs only when it has one."""
        assert self.merge_request
        return self.merge_request

    @property
    def merged(self) -> bool:
        return self.merge_request is not None and self.merge_request.seen.state == "merged"

    @property
    def stale(self) -> bool:
        """Whether what is known of its merge request may be out of date."""
        return self.merge_request is not None and self.merge_request.stale

    @property
    def title(self) -> str:
        # It goes into asks, notifications and merge requests. Cutting it first could hide a token's shape.
        return headline(without_tokens(headline(self.subject or self.task, 400)))

    @property
    def work_title(self) -> str:
        """What its work is called in the repository, where the words of its task do not go."""
        own = self.merge_request and not self.adopted and self.merge_request.seen.title
        return own or self.work.subject or self.id

    @property
    def thread_lines(self) -> list[str]:
        """Where it was talked about, for a merge request or a commit."""
        return [f"Thread: {link or f'in {name.capitalize()}'}" for name, link in sorted(self.threads.items())]

    @property
    def status(self) -> Status:
        if self.ended:
            return _ENDED_AS.get(self.reason, Status.DONE)
        if self.ending:
            return Status.STOPPING
        if self.holds:
            return Status.WAITING
        if self.runtime is Runtime.QUEUED:
            return Status.QUEUED
        if self.reason == "starting" or self.state is State.NOT_STARTED:
            return Status.STARTING
        if self.state is not State.IDLE:
            return Status(self.state)
        if self.planning and self.last_turn == "finished":
            return Status.NEEDS_INPUT
        if self.merge_request and not self.merge_request.untracked:
            return _review_status(self.merge_request)
        return Status.PARKED if self.reason == "parked" else Status.IDLE


def _review_status(request: MergeRequest) -> Status:
    seen = request.seen
    if seen.state != "open":
        return Status.MERGED if seen.state == "merged" else Status.MR_CLOSED
    if request.tripped:
        return Status.CIRCUIT_BREAKER
    if seen.conflict:
        return Status.CONFLICT
    if seen.pipeline.checks is Checks.FAILED:
        return Status.CI_FAILED
    if seen.pipeline.blocked:
        return Status.CI_BLOCKED
    if request.approval:
        return Status.MERGING
    if seen.pipeline.checks is Checks.RUNNING:
        return Status.CI_QUEUED if seen.pipeline.queued else Status.CI_RUNNING
    if request.card_is_held:
        return Status.REVIEWING
    return Status.DRAFT if seen.draft else Status.MERGEABLE


def competes(session: Session) -> bool:
    """Whether it has one of the workers' slots, or is in line for one."""
    waits = session.runtime is Runtime.QUEUED and session.holds
    return not (session.conducts or session.runtime is Runtime.STOPPED or waits)


def idle(session: Session) -> bool:
    return (session.state, session.reason, session.runtime) == (State.IDLE, "turn_ended", Runtime.RUNNING)


REGISSEUR = "regisseur"
# The surface of all that a conductor says and does.
CONDUCTOR_SURFACE = "conductor"
# The régisseur's place in subjects. No real parcelle can have this name.
NO_PARCELLE = "_vignoble"
# The `type` of a message that brings a conductor a batch of events.
NEWS = "news"
_MAITRE = "--maitre"


def conductor_name(parcelle: str = "") -> str:
    """That parcelle's maître or, with none, the régisseur."""
    return f"{parcelle}{_MAITRE}" if parcelle not in ("", NO_PARCELLE) else REGISSEUR


def names_conductor(name: str) -> bool:
    """Whether that is a conductor's name. A worker's ends in hex digits, so it never is."""
    return name == REGISSEUR or name.endswith(_MAITRE)


def workers_in(sessions: Mapping[str, Session]) -> dict[str, Session]:
    """The sessions without conductors and reviewers, which is what people mean by "the sessions"."""
    return {name: session for name, session in sessions.items() if session.post == "worker"}
