"""What the daemon remembers of issues. It goes by repository, so that renaming a vigne spawns nothing."""

from typing import ClassVar, Literal, Self

from pinard_core.model.issues import Issue
from pinard_core.model.names import digest
from pinard_core.model.record import Stored

# `waiting`: for a label to go, or for a spawn to work. `backlog` and `asked`: for a person.
Status = Literal["waiting", "backlog", "asked", "accepted", "ignored", "spawned"]


def project_id(repo: str) -> str:
    return digest(repo.lower(), 12)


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

    @classmethod
    def new(cls, repo: str, number: int) -> Self:
        return cls(id=f"{project_id(repo)}-{number}", project=project_id(repo), number=number)

    @classmethod
    def imported(cls, repo: str, number: int, *, spawned: bool) -> Self:
        """One that another tool has announced and, if `spawned`, worked on."""
        return cls.new(repo, number).but(status="spawned" if spawned else "waiting", announced=True)

    @property
    def ended(self) -> bool:
        return not (self.assigned or self.labels or self.notes)
