"""The parts of Gitea's answers that Pinard reads."""

from datetime import datetime

from pinard_core.plugins.forges.common.answer import Answer


class Row(Answer):
    id: int


class User(Row):
    login: str


class Written(Row):
    # Absent once the account is deleted.
    user: User = User(id=-1, login="")
    body: str = ""
    # In what was imported from another forge, `user` is whoever ran the import.
    original_author: str = ""

    @property
    def author(self) -> str:
        return "" if self.original_author else self.user.login


class Repository(Answer):
    default_merge_style: str = "merge"
    allow_merge_commits: bool = True
    allow_squash_merge: bool = False
    allow_rebase: bool = False
    allow_rebase_explicit: bool = False
    allow_fast_forward_only_merge: bool = False
    has_actions: bool = False
    has_pull_requests: bool = True


class Commit(Answer):
    id: str


class Branch(Answer):
    commit: Commit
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


class End(Answer):
    # Unlike `ref`, it outlives the branch.
    label: str = ""
    sha: str = ""
    repo_id: int = 0


class Pull(Row):
    number: int
    html_url: str = ""
    title: str = ""
    state: str
    draft: bool = False
    # False for a conflict, for a draft, and while Gitea checks.
    mergeable: bool = False
    merged: bool = False
    merged_at: datetime | None = None
    merge_commit_sha: str = ""
    merge_base: str = ""
    head: End
    base: End
    comments: int = 0
    updated_at: datetime

    @property
    def from_fork(self) -> bool:
        return self.head.repo_id != self.base.repo_id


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
    resolver: User | None = None

    @property
    def place(self) -> tuple[str, int, int]:
        return self.path, self.position, self.original_position


class Status(Row):
    context: str = ""
    status: str
    description: str = ""
    target_url: str = ""
    created_at: datetime | None = None


class TagCommit(Answer):
    sha: str


class Tag(Answer):
    name: str
    commit: TagCommit


class Task(Answer):
    head_branch: str = ""
    # Its run's page.
    url: str = ""


class Tasks(Answer):
    workflow_runs: tuple[Task, ...] = ()


class Page(Row):
    html_url: str = ""


class Runs(Answer):
    workflow_runs: tuple[Page, ...] = ()


class Jobs(Answer):
    jobs: tuple[Page, ...] = ()


class Label(Row):
    name: str


class Issue(Written):
    number: int
    title: str
    html_url: str = ""
    state: str
    labels: tuple[Label, ...] = ()
    assignees: tuple[User, ...] = ()
    comments: int = 0
    updated_at: str = ""
    pull_request: Answer | None = None


class Event(Written):
    type: str
    assignee: User | None = None
    removed_assignee: bool = False
