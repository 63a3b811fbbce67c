"""What surfaces ask of the daemon. The verb, and who vouches for the speaker, are in the subject."""

from datetime import datetime
from typing import Any, ClassVar, Literal

from pydantic import Field

from pinard_core.model.cards import Card
from pinard_core.model.errors import PinardError, Refused, UsageError
from pinard_core.model.messages import Attachment
from pinard_core.model.record import Record, utc_now
from pinard_core.model.roles import Role, Speaker
from pinard_core.model.sessions import Origin, Threading
from pinard_core.model.text import headline
from pinard_core.verbs import VERBS

# Principals: `local` is an admin on the vignoble's own machine; `bot` speaks for a platform's user.
LOCAL = "local"
BOT = "bot"

COMMANDS: dict[str, type["Command"]] = {}


class Command(Record):
    verb: ClassVar[str]
    # It comes from the verb's row. A command that nobody types has no row, and may set its own.
    role: ClassVar[Role] = Role.OPERATOR
    # It carries a proof of its own, in place of a role.
    for_strangers: ClassVar[bool] = False

    # The id of the platform event that caused it. A repeat gets the first answer and changes nothing.
    id: str
    speaker: Speaker

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "verb" in vars(cls):
            COMMANDS[cls.verb] = cls
            if row := VERBS.get(cls.verb):
                cls.role = Role(row.role_to_change or row.role)

    @property
    def named(self) -> str:
        """For the audit trail: what it acts on, as it was typed."""
        return ""

    @property
    def gist(self) -> str:
        """For the audit trail: the rest of it, in a line."""
        return ""


class AnyCommand(Command):
    """A verb's values, as a surface sends them. The daemon reads them as the class that has that `verb`."""

    model_config = Record.model_config | {"extra": "allow"}

    @classmethod
    def of(cls, verb: str, **fields: Any) -> "AnyCommand":
        return cls.model_validate({"verb": verb, **fields})


class Spawn(Command):
    verb = "spawn"

    vigne: str
    task: str
    agent: str = ""
    model: str = ""
    parcelle: str = ""
    target_branch: str = ""
    also_reads: tuple[str, ...] = ()
    # Parts of the names of the sessions that must merge before it starts.
    after: tuple[str, ...] = ()
    plan_first: bool = False
    # Then `task` may be empty. An issue may also be named in `task`, as "#12" or by its address.
    issue: int | None = None
    origin: Origin
    attachments: tuple[Attachment, ...] = ()
    # The conversation around the task, already worded as quoted material. The agent gets it after the task.
    conversation: str = ""
    # As in `Session`.
    threading: Threading = "new"
    private: bool = False
    subject: str = ""

    @property
    def gist(self) -> str:
        return f"{self.vigne}: {headline(self.task)}"


class SessionCommand(Command):
    # Any unique part of the name.
    session: str

    @property
    def named(self) -> str:
        return self.session


class Kill(SessionCommand):
    verb = "kill"


class Restore(SessionCommand):
    verb = "restore"


class Wake(SessionCommand):
    """Resume a parked session, so that it can take a side question."""

    verb = "wake"


class Commit(SessionCommand):
    """Commit what the agent left uncommitted."""

    verb = "commit"

    # The commit's message, if not the session's title.
    text: str = ""


class Handoff(SessionCommand):
    """Go on in the same workspace with another agent, or another model."""

    verb = "handoff"

    agent: str
    model: str = ""
    # For the new agent.
    text: str = ""

    @property
    def gist(self) -> str:
        return " ".join(filter(None, (self.agent, self.model, headline(self.text))))


class Decide(Command):
    verb = "decide"

    ask: str
    option: str
    text: str = ""

    @property
    def gist(self) -> str:
        return f"{self.ask} {self.option} {headline(self.text)}"


class AuditEntry(Record):
    id: str
    at: datetime = Field(default_factory=utc_now)
    who: str
    surface: str
    action: str
    target: str = ""
    detail: str = ""
    refused: bool = False
    # The detail is from a private session.
    private: bool = False


class Audit(Command):
    """Record what a surface sent straight to a worker, or refused to."""

    verb = "audit"

    action: str
    target: str
    detail: str = ""
    refused: bool = False


class Result(Record):
    # `waiting` is never saved: the command stays on the bus, and its real result follows.
    status: Literal["done", "refused", "wrong_usage", "waiting"] = "done"
    # For the person who asked.
    text: str
    # The same answer, for a surface that draws cards.
    card: Card | None = None
    session: str = ""
    # Those after the first, where a command started several.
    more_sessions: tuple[str, ...] = ()

    @classmethod
    def of(cls, error: PinardError) -> "Result":
        return cls(status="wrong_usage" if isinstance(error, UsageError) else "refused", text=str(error))

    def checked(self) -> "Result":
        """Itself, unless it stands for an error."""
        if self.status == "done":
            return self
        raise (UsageError if self.status == "wrong_usage" else Refused)(self.text)


QUERY_SECONDS = 30
QUERIES: dict[str, type["Query"]] = {}


class Query(Record):
    verb: ClassVar[str]
    role: ClassVar[Role] = Role.VIEWER

    speaker: Speaker

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "verb" in vars(cls):
            QUERIES[cls.verb] = cls
            if row := VERBS.get(cls.verb):
                cls.role = Role(row.role)
