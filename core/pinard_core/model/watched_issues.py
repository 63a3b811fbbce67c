"""What the daemon remembers of issues. It goes by project, so that renaming a vigne spawns nothing."""

from typing import ClassVar, Literal, Self

from pinard_core.model.issues import Issue, Stage
from pinard_core.model.names import digest
from pinard_core.model.record import Stored

# `waiting`: for a label to go, or for a spawn to work. `backlog` and `asked`: for a person.
Status = Literal["waiting", "backlog", "asked", "accepted", "ignored", "spawned"]


def project_id(key: str) -> str:
    return digest(key.lower(), 12)


class WatchedProject(Stored):
    table: ClassVar[str] = "issue_projects"

    polled: bool = False


class WatchedIssue(Stored):
    table: ClassVar[str] = "issues"

    project: str
    number: int
    status: Status = "waiting"
    # Whether the last poll listed it.
    assigned: bool = False
    # The version that has been dealt with. Empty when another look is due.
    version: str = ""
    announced: bool = False
    discarded: bool = False
    session: str = ""
    ask: str = ""
    # The issue as its ask shows it, which is what Accept spawns.
    shown: Issue | None = None
    accepted_by: str = ""
    # The ids of the comments that have been dealt with. None until they are first read.
    heard: tuple[str, ...] | None = None
    # Why the last spawn failed.
    failure: str = ""
    # Still to be written to the tracker: whether each label should be there, and comments by their keys.
    labels: dict[str, bool] = {}
    notes: dict[str, str] = {}
    # With a tracker apart from the forge: whether the session may yet get further, how far it has got,
    # whether the tracker has that, and the merge request that it has been sent a link to.
    following: bool = False
    stage: Stage | None = None
    stage_written: bool = True
    linked: int = 0

    @classmethod
    def new(cls, key: str, number: int) -> Self:
        return cls(id=f"{project_id(key)}-{number}", project=project_id(key), number=number)

    @classmethod
    def imported(cls, key: str, number: int, *, spawned: bool) -> Self:
        """One that another tool has announced and, if `spawned`, worked on."""
        return cls.new(key, number).but(status="spawned" if spawned else "waiting", announced=True)

    @property
    def unwritten(self) -> bool:
        return bool(self.labels or self.notes) or not self.stage_written

    @property
    def ended(self) -> bool:
        return not (self.assigned or self.following or self.unwritten)
