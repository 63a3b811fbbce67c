"""What happened to a session. The type is in the subject; the payload is flat JSON."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from pinard_core.model.cards import Card, Part, Priority, Tone
from pinard_core.model.messages import Attachment
from pinard_core.model.record import Record, utc_now
from pinard_core.model.sessions import Origin, Usage, Work

EVENTS: dict[str, type["Event"]] = {}
EXCERPT_CHARACTERS = 300


class Event(Record):
    type: ClassVar[str]

    # The same when a crash repeats the publish.
    id: str = ""
    timestamp: str = Field(default_factory=lambda: utc_now().isoformat())
    project: str = ""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "type" in vars(cls):
            EVENTS[cls.type] = cls


class WorkerEvent(Event):
    # Rises by one with each event, across all the workers that a session has.
    seq: int = 0
    launch: int = 0
    go_project: Annotated[str, Field(alias="_project")] = ""
    conversation: Annotated[str, Field(alias="_agentSessionId")] = ""
    cwd: str = ""


class TurnEvent(WorkerEvent):
    """Part of a turn. A conductor serves many threads, so each part says which one it is for."""

    # Where the message that began the turn was typed. None if no person wrote it.
    origin: Origin | None = None


class TurnStarted(TurnEvent):
    type = "turn_started"

    message: str
    sender: str = ""
    # The start of the message, so that a thread can show what was sent from another surface.
    excerpt: str = ""
    # The whole message, if the excerpt is not. The first release did not record it.
    text: str = ""
    # The names of its attachments.
    files: tuple[str, ...] = ()
    # The message's `type`: None for a person's words.
    cause: str | None = None


class Receipt(WorkerEvent):
    """`delivered` once the agent shows that it has a message; `done` or `failed` when its turn is over."""

    type = "receipt"

    message: str
    status: Literal["delivered", "done", "failed", "dropped"]
    origin: Origin | None = None


class Answer(TurnEvent):
    """What the agent said in a turn. An answer too long for one event comes in parts."""

    type = "agent_answer"

    text: str
    part: int = 1
    parts: int = 1
    # The turn made commits, so a merge card is to follow.
    committed: bool = False


class FileShared(TurnEvent):
    """A file or screenshot that the agent shows to people."""

    type = "file_shared"

    file: Attachment
    caption: str = ""


class TurnEnded(TurnEvent):
    type = "turn_ended"

    message: str = ""
    outcome: Literal["finished", "interrupted", "failed"] = "finished"
    interrupted_by: str = ""
    error: str = ""
    # It failed because the conversation no longer fits the model's context.
    context_full: bool = False
    # It finished, but the agent gave a person's message neither a word nor a file.
    no_answer: bool = False
    # Another message is waiting, and its turn comes next.
    more_queued: bool = False
    # The agent's closing words.
    summary: str = ""
    # In Markdown, if the agent now waits for Start.
    plan: str = ""
    work: Work = Work()
    # Of this turn alone.
    usage: Usage = Usage()


class PermissionRequested(TurnEvent):
    type = "permission_requested"

    request: str
    # Ends the sentence "The agent wants to …": "run a command", "edit app.py".
    deed: str
    # The whole command, diff or input.
    detail: str
    style: Literal["code", "diff"] = "code"
    # Equal for two requests exactly when "Always allow" on one should cover the other.
    key: str
    # Like `key`, but the same in every worktree. An older worker sends none.
    common_key: str = ""
    # Such as `pytest *`. Grants of all of these cover it too, and a button offers them.
    patterns: tuple[str, ...] = ()
    # Always allow itself grants the patterns, and not the exact request.
    always_by_pattern: bool = False
    # Set if a confined program waits to reach this host. The ask is then of kind `network`.
    host: str = ""


class PermissionClosed(WorkerEvent):
    """The agent no longer waits for this request: it was answered, or the turn was cut short."""

    type = "permission_closed"

    request: str


class AgentProgress(WorkerEvent):
    type = "agent_progress"

    text: str


class AgentNotified(WorkerEvent):
    type = "agent_notified"

    text: str
    priority: Priority = "info"


class QuestionAsked(TurnEvent):
    """The agent's question. Unlike a permission request, it outlives its turn and its worker."""

    type = "question_asked"

    # The id that the answer's inbox message is to have.
    request: str
    question: str
    choices: tuple[str, ...] = ()


class AgentIdle(WorkerEvent):
    """No turn is running and the inbox is empty."""

    type = "agent_idle"

    # The commands of the background jobs that still run.
    jobs: tuple[str, ...] = ()


class AgentNotice(WorkerEvent):
    """The worker's own word to the thread, such as what its agent cannot do."""

    type = "agent_notice"

    text: str


class SessionEnded(WorkerEvent):
    """The agent is gone. Unless it was `stopped`, the worker now waits for the daemon to stop it."""

    type = "session_ended"

    # `cannot_start` needs a person (a missing program, no sign-in); `agent_exited` is worth a retry.
    reason: Literal["parked", "stopped", "agent_exited", "cannot_start"] = "stopped"
    detail: str = ""


class BtwReply(WorkerEvent):
    type = "btw_reply"

    btw_id: str
    question: str = ""
    # Who asked, and on which surface. The first release did not record them.
    sender: str = ""
    surface: str = ""
    response: str
    # If not, `response` says why there is no answer.
    ok: bool = True
    usage: Usage = Usage()


class Decided(Event):
    """What was decided about the session, and by whom. It is for the history: no thread shows it."""

    type = "decided"

    # Such as "Denied by lead (web)."
    outcome: str
    tone: Tone = "neutral"
    # The ask that this closed, if any, and its title.
    ask: str = ""
    title: str = ""
    # The agent's request or question, and the answer to a question.
    parts: tuple[Part, ...] = ()
    # Where the turn that asked began.
    origin: Origin | None = None


class Told(Event):
    """An event of the daemon's. If it has a card, the session's thread shows it."""

    card: Card | None = None


class Notice(Told):
    type = "notice"


class Rewound(Told):
    """How an undo or a redo went."""

    type = "rewound"

    command: str
    done: bool


class ForgeEvent(Told):
    mr: int = 0
    repo: str = ""
    url: str = ""
    commit: str = ""


class MrOpened(ForgeEvent):
    type = "mr_opened"


class PipelineFailed(ForgeEvent):
    type = "pipeline_failed"

    attempt: int = 0
    max: int = 0


class PipelinePassed(ForgeEvent):
    type = "pipeline_passed"


class MergeConflict(ForgeEvent):
    type = "merge_conflict"


class NeedsApproval(ForgeEvent):
    type = "needs_approval"


class CircuitBreaker(ForgeEvent):
    type = "circuit_breaker"

    fail_count: int = 0


class MrMerged(ForgeEvent):
    type = "mr_merged"


class MrClosed(ForgeEvent):
    type = "mr_closed"


class AutoMerged(ForgeEvent):
    """It merged with no click in Pinard. This comes in the place of `mr_merged`."""

    type = "auto_merged"


class ReviewNote(Record):
    # A number where the forge's is one, as the Go tool's readers expect.
    note_id: int | str
    discussion_id: str
    author: str
    body: str
    file: str = ""
    line: int | None = None


class ReviewComment(ForgeEvent):
    type = "review_comment"

    message: str = ""
    notes: tuple[ReviewNote, ...] = ()


class BotComment(ReviewComment):
    type = "bot_comment"


class MainPipelinePassed(ForgeEvent):
    type = "main_pipeline_passed"


class MainPipelineFailed(ForgeEvent):
    type = "main_pipeline_failed"


class TagPipelinePassed(ForgeEvent):
    type = "tag_pipeline_passed"

    tag: str = ""


class TagPipelineFailed(ForgeEvent):
    type = "tag_pipeline_failed"

    tag: str = ""
