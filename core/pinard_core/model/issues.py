"""Issues and comments, in words that fit every tracker."""

from typing import Literal

from pinard_core.model.record import Record

Stage = Literal["started", "in_review", "done"]


class Comment(Record):
    """Something that a person wrote. A forge's own notes about events are left out."""

    id: str
    author: str
    body: str
    # Pinard wrote it.
    ours: bool = False
    # The forge says that its author is a program.
    bot: bool = False
    # On a merge request: the thread that it is in, and the place that it is about.
    discussion: str = ""
    resolved: bool = False
    file: str = ""
    line: int | None = None
    # It is of a kind that the forge leaves out of a project's recent comments.
    unlisted: bool = False


class Issue(Record):
    number: int
    # Where the tracker has a name of its own for it, such as ENG-12.
    key: str = ""
    title: str
    description: str = ""
    url: str = ""
    author: str
    labels: tuple[str, ...] = ()
    open: bool = True
    # Differs whenever anything about the issue, or a comment on it, has changed.
    version: str = ""

    @property
    def name(self) -> str:
        return self.key or f"#{self.number}"


class IssueHistory(Record):
    """Who has had a hand in an issue."""

    # Who last assigned it to Pinard's account, or "" if that cannot be told.
    assigner: str = ""
    # Who changed its title or description, and who of them did so after that assignment.
    editors: tuple[str, ...] = ()
    later_editors: tuple[str, ...] = ()
    # Oldest first.
    comments: tuple[Comment, ...] = ()
