"""GitLab's answers, in the fields that Pinard reads. Versions and tiers differ, so most are optional."""

from datetime import datetime

from pinard_core.plugins.forge.answer import Answer


class User(Answer):
    id: int = 0
    username: str = ""


class Project(Answer):
    builds_access_level: str = ""
    ci_config_path: str = ""
    auto_devops_enabled: bool = False
    only_allow_merge_if_pipeline_succeeds: bool = False


class Commit(Answer):
    id: str
    parent_ids: tuple[str, ...] = ()


class Branch(Answer):
    commit: Commit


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
