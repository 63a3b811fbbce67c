"""GitLab's answers, in the fields that Pinard reads. Versions and tiers differ, so most are optional."""

from datetime import datetime

from pinard_core.plugins.forges.common.answer import Answer


class User(Answer):
    id: int = 0
    username: str = ""


class Project(Answer):
    builds_access_level: str = ""
    ci_config_path: str = ""
    auto_devops_enabled: bool = False
    only_allow_merge_if_pipeline_succeeds: bool = False
    # Absent where the tier has no external status checks.
    only_allow_merge_if_all_status_checks_passed: bool | None = None
    merge_method: str = "merge"
    merge_trains_enabled: bool = False
    squash_option: str = ""
    merge_commit_template: str = ""
    squash_commit_template: str = ""


class Commit(Answer):
    id: str
    parent_ids: tuple[str, ...] = ()


class Branch(Answer):
    commit: Commit


class Rights(Answer):
    can_merge: bool = True


class MergeRequest(Answer):
    iid: int
    state: str
    sha: str = ""
    title: str = ""
    web_url: str = ""
    source_branch: str = ""
    target_branch: str = ""
    source_project_id: int = 0
    target_project_id: int = 0
    draft: bool = False
    has_conflicts: bool = False
    detailed_merge_status: str = ""
    blocking_discussions_resolved: bool = True
    reviewers: tuple[User, ...] = ()
    squash: bool = False
    # With the project's and the target branch's rules applied. Older servers lack it.
    squash_on_merge: bool | None = None
    # Any kind of auto-merge is set, of which a merge train is one.
    merge_when_pipeline_succeeds: bool = False
    # No list has these four.
    user: Rights = Rights()
    diverged_commits_count: int = 0
    rebase_in_progress: bool = False
    merge_error: str = ""
    user_notes_count: int = 0
    merge_commit_sha: str = ""
    squash_commit_sha: str = ""
    created_at: datetime | None = None
    updated_at: datetime | None = None
    merged_at: datetime | None = None

    @property
    def checking(self) -> bool:
        """GitLab works out in the background whether it can be merged."""
        undecided = self.detailed_merge_status in ("unchecked", "checking", "preparing", "approvals_syncing")
        return self.state == "locked" or (self.state == "opened" and (undecided or not self.sha))

    @property
    def conflict(self) -> bool:
        # `has_conflicts` is also set for a branch that is missing or has no commits.
        status = self.detailed_merge_status
        return status == "conflict" or (self.has_conflicts and status != "commits_status")

    @property
    def from_fork(self) -> bool:
        return self.source_project_id != self.target_project_id

    @property
    def merged_as(self) -> str:
        """A fast-forward makes no commit of its own."""
        return (self.merge_commit_sha or self.squash_commit_sha or self.sha) if self.state == "merged" else ""


class Approver(Answer):
    user: User


class Approvals(Answer):
    approved_by: tuple[Approver, ...] = ()
    approvals_left: int = 0


class Reviewer(Answer):
    user: User
    state: str = ""


class StatusCheck(Answer):
    """An external status check, as it stands for the head."""

    id: int
    name: str = ""
    status: str = ""


class Diff(Answer):
    new_path: str
    diff: str = ""


class Position(Answer):
    new_path: str = ""
    old_path: str = ""
    new_line: int | None = None
    old_line: int | None = None


class Note(Answer):
    id: int
    body: str = ""
    author: User = User()
    system: bool = False
    resolvable: bool = False
    resolved: bool = False
    position: Position = Position()


class Discussion(Answer):
    id: str
    notes: tuple[Note, ...] = ()


class Pipeline(Answer):
    id: int
    project_id: int = 0
    status: str = ""
    sha: str = ""
    ref: str = ""
    source: str = ""
    web_url: str = ""
    updated_at: datetime | None = None
    yaml_errors: str = ""


class Job(Answer):
    """Also a bridge, which is a job that starts another pipeline."""

    id: int
    name: str = ""
    status: str = ""
    allow_failure: bool = False
    failure_reason: str = ""
    downstream_pipeline: Pipeline | None = None


class Issue(Answer):
    iid: int
    title: str
    state: str = "opened"
    description: str = ""
    web_url: str = ""
    author: User = User()
    labels: tuple[str, ...] = ()
    updated_at: str = ""
    user_notes_count: int = 0
