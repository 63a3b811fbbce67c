"""GitLab's answers, in the fields that Pinard reads. Versions and tiers differ, so most are optional."""

from datetime import datetime

from pydantic import AliasPath, Field

from pinard_core.model.forge import ReviewState
from pinard_core.plugins.forges.common.answer import NOBODY, Account, Answer, PullRequest, Written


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
    parent_ids: tuple[str, ...] = ()


class Branch(Answer):
    tip: str = Field(validation_alias=AliasPath("commit", "id"))


class MergeRequest(PullRequest):
    number: int = Field(validation_alias="iid")
    sha: str = ""
    branch: str = Field("", validation_alias="source_branch")
    target: str = Field("", validation_alias="target_branch")
    has_conflicts: bool = False
    detailed_merge_status: str = ""
    blocking_discussions_resolved: bool = True
    reviewers: tuple[Account, ...] = ()
    squash: bool = False
    # With the project's and the target branch's rules applied. Older servers lack it.
    squash_on_merge: bool | None = None
    # Any kind of auto-merge is set, of which a merge train is one.
    merge_when_pipeline_succeeds: bool = False
    # No list has these four.
    can_merge: bool = Field(True, validation_alias=AliasPath("user", "can_merge"))
    diverged_commits_count: int = 0
    rebase_in_progress: bool = False
    merge_error: str = ""
    user_notes_count: int = 0
    squash_commit_sha: str = ""
    updated_at: datetime | None = None

    @property
    def checking(self) -> bool:
        """Whether GitLab is still working out, in the background, if it can be merged."""
        undecided = self.detailed_merge_status in ("unchecked", "checking", "preparing", "approvals_syncing")
        return self.state == "locked" or (self.state == "opened" and (undecided or not self.sha))

    @property
    def head_ref(self) -> str:
        return f"refs/merge-requests/{self.number}/head"

    @property
    def conflict(self) -> bool:
        # `has_conflicts` is also set for a branch that is missing or has no commits.
        status = self.detailed_merge_status
        return status == "conflict" or (self.has_conflicts and status != "commits_status")

    @property
    def review_state(self) -> ReviewState:
        return "merged" if self.state == "merged" else "closed" if self.state == "closed" else "open"

    @property
    def merged_as(self) -> str:
        """A fast-forward makes no commit of its own."""
        return (self.merge_commit_sha or self.squash_commit_sha or self.sha) if self.state == "merged" else ""


class Reviewer(Answer):
    user: Account
    state: str = ""


class Approvals(Answer):
    approved_by: tuple[Reviewer, ...] = ()
    approvals_left: int = 0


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


class Note(Written):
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

    @property
    def is_train(self) -> bool:
        return self.ref.startswith("refs/merge-requests/") and self.ref.endswith("/train")

    @property
    def title(self) -> str:
        kinds = {"": "branch", "push": "branch", "merge_request_event": "merge request"}
        kind = "merge train" if self.is_train else kinds.get(self.source, self.source.replace("_", " "))
        return f"{kind} pipeline"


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
    author: Account = NOBODY
    labels: tuple[str, ...] = ()
    updated_at: str = ""
    user_notes_count: int = 0
