"""The parts of Gitea's answers that Pinard reads."""

from datetime import datetime

from pydantic import AliasPath, Field

from pinard_core.model.forge import ReviewState
from pinard_core.plugins.forges.common.answer import Account, Answer, ForgeIssue, PullRequest, Row, Written


class Repository(Answer):
    default_merge_style: str = "merge"
    allow_merge_commits: bool = True
    allow_squash_merge: bool = False
    allow_rebase: bool = False
    allow_rebase_explicit: bool = False
    allow_fast_forward_only_merge: bool = False
    has_actions: bool = False
    has_pull_requests: bool = True


class Branch(Answer):
    tip: str = Field(validation_alias=AliasPath("commit", "id"))
    enable_status_check: bool = False
    status_check_contexts: tuple[str, ...] = ()
    required_approvals: int = 0
    user_can_merge: bool = True
    # Only a repository's administrator is told it, and may read the rule.
    effective_branch_protection_name: str = ""


class Protection(Answer):
    block_on_outdated_branch: bool = False
    block_on_rejected_reviews: bool = False
    block_on_official_review_requests: bool = False
    ignore_stale_approvals: bool = False


class Pull(PullRequest, Row):
    sha: str = Field("", validation_alias=AliasPath("head", "sha"))
    # Unlike `ref`, a label outlives its branch.
    branch: str = Field("", validation_alias=AliasPath("head", "label"))
    target: str = Field("", validation_alias=AliasPath("base", "label"))
    base_sha: str = Field("", validation_alias=AliasPath("base", "sha"))
    source_project_id: int = Field(0, validation_alias=AliasPath("head", "repo_id"))
    target_project_id: int = Field(0, validation_alias=AliasPath("base", "repo_id"))
    # False for a conflict, for a draft, and while Gitea checks.
    mergeable: bool = False
    merged: bool = False
    merge_base: str = ""
    comments: int = 0
    updated_at: datetime

    @property
    def review_state(self) -> ReviewState:
        return "merged" if self.merged else super().review_state


class Issue(ForgeIssue):
    # Rises with each edit of the description. Older servers do not give it.
    content_version: int = 0


class Review(Written):
    state: str
    commit_id: str = ""
    dismissed: bool = False
    # It counts for the branch's protection.
    official: bool = False
    stale: bool = False
    comments_count: int = 0
    submitted_at: datetime


class Remark(Written):
    created_at: datetime


class LineComment(Remark):
    pull_request_review_id: int
    path: str = ""
    # Line numbers: in the new file or, for a removed line, in the old.
    position: int = 0
    original_position: int = 0
    resolver: Account | None = None

    @property
    def place(self) -> tuple[str, int, int]:
        return self.path, self.position, self.original_position


class Status(Row):
    context: str = ""
    status: str
    description: str = ""
    target_url: str = ""
    created_at: datetime | None = None


class Tag(Answer):
    name: str
    sha: str = Field(validation_alias=AliasPath("commit", "sha"))


class Task(Answer):
    listed_as = "workflow_runs"
    head_branch: str = ""
    # Its run's page.
    url: str = ""


class Run(Row):
    listed_as = "workflow_runs"
    html_url: str = ""


class Job(Row):
    listed_as = "jobs"
    html_url: str = ""


class Event(Written):
    type: str
    assignee: Account | None = None
    removed_assignee: bool = False
