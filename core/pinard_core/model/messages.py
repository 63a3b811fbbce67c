"""What is said to a worker, and what it says back outside its events.

The fields that the Go tool also has keep its names, and only those are required.
"""

from typing import Annotated, Any, Literal

from pydantic import Field

from pinard_core.model.cards import Attachment as Attachment
from pinard_core.model.record import Record, utc_now
from pinard_core.model.roles import Speaker
from pinard_core.model.sessions import Origin, Session

Sender = Annotated[str, Field(alias="from")]

# The `type` of a message that answers the agent's question.
ANSWER = "question_answered"
# The `type` of an order to take back the merge of `commit`, which the target got as `merged_as`.
REVERT = "revert"
# The `type` of an order to push. `commit` lists any that a person has let go: see `Memory.cleared`.
PUSH = "push"
# The `type` of an order to compact the agent's conversation, and then take up the turn that failed.
COMPACT = "compact"


class InboxMessage(Record):
    """Work for the agent, given after the running turn."""

    # Feedback carries its event's fields too.
    model_config = Record.model_config | {"extra": "allow"}

    # A publisher that gives none gets the message's place in the stream.
    id: str = ""
    message: str
    # None for a person's words; else the event that caused it. The worker itself answers `commit`, by
    # committing everything with `message` as the commit's message.
    type: str | None = None
    sender: Sender = "pinard"
    timestamp: str = Field(default_factory=lambda: utc_now().isoformat())
    origin: Origin | None = None
    attachments: tuple[Attachment, ...] = ()
    # Feedback about this commit, which is dropped if the branch has moved on.
    commit: str = ""
    merged_as: str = ""


def handover_of(session: Session) -> InboxMessage:
    """The message for a new agent. By its id, a worker can give it early, and drop the repeat."""
    return InboxMessage(id=f"handover:{session.id}:{session.launch}", message=session.handover)


class Rewording(Record):
    """Its sender's change to a message in the inbox."""

    id: str
    message: str
    sender: str
    # None withdraws it.
    text: str | None

    @property
    def made(self) -> str:
        if self.text is None:
            return f"A queued message of {self.sender}'s was withdrawn. The agent will not see it."
        return f"{self.sender} edited a queued message. The agent will get the new words."

    @property
    def too_late(self) -> str:
        action = "withdraw" if self.text is None else "edit"
        return f"Too late to {action} {self.sender}'s message: the agent has had it. Reply to correct it."


class Control(Record):
    """An order from the daemon, which a worker reads even during a turn."""

    # `permission` answers the request with that id. `park` asks the worker to end if it is still idle.
    # After `hold`, the worker takes no message until `release`.
    # `answer` is a copy of an inbox message, for the question's call if that still waits.
    # `amend` carries a rewording, for whichever worker comes to that message.
    action: str
    # A worker ignores what was meant for an earlier one.
    launch: int
    request: str = ""
    allow: bool = False
    # Nobody answered, which the agent must not take for a refusal.
    timed_out: bool = False
    message: InboxMessage | None = None
    rewording: Rewording | None = None


class Btw(Record):
    message: str
    btw_id: str = ""
    sender: Sender = "pinard"
    surface: str = ""


class Interrupt(Record):
    reason: str = ""
    sender: Sender = "pinard"


class Reply(Record):
    """A worker's answer to a BTW or an interrupt."""

    ok: bool = True
    text: str


class Output(Record):
    """Live progress. It may be lost: the turn's answer follows as an event."""

    # `text` continues the agent's words; `tool` is a one-line title of a call that started.
    # `plan` is the agent's whole plan, a line for each step, which starts with ✓ (done), → (under way) or ○.
    kind: Literal["text", "tool", "plan"]
    text: str
    # The id of the message that started the turn.
    turn: str = ""
    # Which of the session's workers this is, as a turn can outlast one.
    launch: int = 0


class ToolUse(Record):
    """A call as it travels: from the agent to its worker, and from there to the daemon."""

    tool: str
    arguments: dict[str, Any] = {}
    # The message that began the running turn, less its text. The worker sets it, whatever the agent says.
    turn: InboxMessage | None = None


Deed = Literal["send", "btw", "interrupt"]


class Steer(Record):
    id: str = Field(max_length=200)
    speaker: Speaker
    deed: Deed
    # Any unique part of the name.
    session: str
    text: str = ""
