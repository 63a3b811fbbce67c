"""The base of what a service answers, and the answers that several forges give alike."""

from datetime import datetime
from typing import ClassVar

from pydantic import AliasChoices, Field, model_validator

from pinard_core.model.forge import Pipeline, ReviewState, Snapshot
from pinard_core.model.issues import Comment, Issue
from pinard_core.model.names import digest
from pinard_core.model.record import Record
from pinard_core.plugins.forges.common import text


class Answer(Record):
    # The key of a list of these, where the service wraps that list in an object.
    listed_as: ClassVar[str] = ""

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, given: object) -> object:
        return {k: v for k, v in given.items() if v is not None} if isinstance(given, dict) else given


class Row(Answer):
    id: int


class Account(Row):
    id: int = 0
    login: str = Field(default="", validation_alias=AliasChoices("login", "username"))
    type: str = ""


# A deleted user is null, and so has no name.
NOBODY = Account()


class Written(Row):
    """A comment, a review, or anything else that someone wrote."""

    user: Account = Field(default=NOBODY, validation_alias=AliasChoices("user", "author"))
    body: str = ""
    # In what Gitea has imported from another forge, `user` is whoever ran the import.
    original_author: str = ""

    @property
    def author(self) -> str:
        return "" if self.original_author else self.user.login

    def as_comment(self, account: str) -> Comment:
        # A browser's form sends CRLF.
        body, ours = (
            text.unmarked(self.body.replace("\r\n", "\n")),
            text.ours(self.author, self.body, account),
        )
        return Comment(id=str(self.id), author=self.author, body=body, ours=ours)

    def posted_for(self, key: str, account: str) -> bool:
        """Whether Pinard posted it for that key. Anyone can copy a marker, so the author counts too."""
        return self.author == account and text.marker(key) in self.body


class Label(Row):
    name: str


class ForgeIssue(Written):
    """An issue on GitHub or Gitea, where every pull request is an issue too."""

    number: int
    title: str
    state: str
    html_url: str = ""
    labels: tuple[Label, ...] = ()
    assignees: tuple[Account, ...] = ()
    comments: int = 0
    updated_at: str = ""
    pull_request: Answer | None = None

    def as_issue(self) -> Issue:
        return Issue(
            number=self.number,
            title=self.title,
            description=self.body,
            url=self.html_url,
            author=self.author,
            labels=tuple(label.name for label in self.labels),
            open=self.state == "open",
            # `updated_at` alone would miss a second change within its second.
            version=digest(self.model_dump_json()),
        )


class PullRequest(Answer):
    """What every forge tells of a pull request. Each says under which keys."""

    number: int
    url: str = Field(default="", validation_alias=AliasChoices("html_url", "web_url"))
    title: str = ""
    state: str
    draft: bool = False
    author: Account = Field(default=NOBODY, validation_alias=AliasChoices("author", "user"))
    description: str = Field(default="", validation_alias=AliasChoices("body", "description"))
    sha: str
    branch: str
    target: str
    # The ids of the projects that those two branches are in.
    source_project_id: int = 0
    target_project_id: int = 0
    merged_at: datetime | None = None
    merge_commit_sha: str = ""

    @property
    def from_fork(self) -> bool:
        return self.source_project_id != self.target_project_id

    @property
    def head_ref(self) -> str:
        return f"refs/pull/{self.number}/head"

    @property
    def review_state(self) -> ReviewState:
        return "merged" if self.merged_at else "open" if self.state == "open" else "closed"

    @property
    def merged_as(self) -> str:
        """The commit that the target got. Until the merge, `merge_commit_sha` may name a trial."""
        return (self.merge_commit_sha or self.sha) if self.review_state == "merged" else ""

    def snapshot(self, pipeline: Pipeline) -> Snapshot:
        """The part of a snapshot that needs no further call."""
        return Snapshot(
            number=self.number,
            url=self.url,
            title=self.title,
            state=self.review_state,
            draft=self.draft,
            head=self.sha,
            branch=self.branch,
            target=self.target,
            author=self.author.login,
            description=self.description,
            head_ref=self.head_ref,
            from_fork=self.from_fork,
            merged_as=self.merged_as,
            pipeline=pipeline,
        )
