"""GitHub's answers, in the fields that Pinard reads."""

from datetime import datetime

from pydantic import AliasChoices, AliasPath, Field

from pinard_core.plugins.forges.common.answer import NOBODY, Account, Answer, PullRequest, Row, Written


class Detail(Answer):
    type: str = ""
    path: tuple[str | int, ...] = ()
    message: str = ""
    field: str = ""
    code: str = ""


class Complaint(Answer):
    message: str
    errors: tuple[Detail | str, ...] = ()

    @property
    def words(self) -> str:
        details = (e if isinstance(e, str) else e.message or f"{e.field} {e.code}" for e in self.errors)
        return " ".join(": ".join((self.message, *details)).split())


class Repository(Row):
    owner: Account = NOBODY
    # Shown only to those who may push.
    allow_merge_commit: bool = True
    allow_squash_merge: bool = True
    allow_rebase_merge: bool = True


class RequiredCheck(Answer):
    context: str
    # The App that must report it, or -1 for any.
    app: int = Field(-1, validation_alias=AliasChoices("app_id", "integration_id"))


class RequiredWorkflow(Answer):
    path: str


class RuleParameters(Answer):
    allowed_merge_methods: tuple[str, ...] | None = None
    required_approving_review_count: int = 0
    required_review_thread_resolution: bool = False
    checks: tuple[RequiredCheck, ...] = Field((), validation_alias="required_status_checks")
    workflows: tuple[RequiredWorkflow, ...] = ()
    # Of a rule on commits' authors.
    operator: str = ""
    pattern: str = ""
    negate: bool = False


class Rule(Answer):
    type: str
    parameters: RuleParameters = RuleParameters.model_validate({})


class ClassicChecks(Answer):
    enforcement_level: str = ""
    checks: tuple[RequiredCheck, ...] = ()


class Branch(Answer):
    """With the part of classic protection that is shown to more than admins."""

    required: ClassicChecks | None = Field(
        None, validation_alias=AliasPath("protection", "required_status_checks")
    )


class Object(Answer):
    sha: str


class Ref(Answer):
    ref: str
    object: Object


class Pull(PullRequest):
    sha: str = Field(validation_alias=AliasPath("head", "sha"))
    branch: str = Field(validation_alias=AliasPath("head", "ref"))
    target: str = Field(validation_alias=AliasPath("base", "ref"))
    base_sha: str = Field(validation_alias=AliasPath("base", "sha"))
    # A fork that was deleted has no id.
    source_project_id: int = Field(-1, validation_alias=AliasPath("head", "repo", "id"))
    target_project_id: int = Field(0, validation_alias=AliasPath("base", "repo", "id"))
    node_id: str = ""
    updated_at: datetime
    stack_position: int = Field(1, validation_alias=AliasPath("stack", "position"))
    # Lists lack these two.
    mergeable: bool | None = None
    mergeable_state: str = ""

    @property
    def checking(self) -> bool:
        """Whether GitHub is still working out, in the background, if it can be merged."""
        return self.state == "open" and (self.mergeable is None or self.mergeable_state == "unknown")

    @property
    def clean(self) -> bool:
        """No rule stops it. With `unstable`, a check that is not required has not passed."""
        return self.mergeable_state in ("clean", "has_hooks", "unstable")

    @property
    def behind(self) -> bool:
        return self.state == "open" and self.mergeable_state == "behind"

    @property
    def blocked(self) -> bool:
        """Whether a rule stops it, as is taken of any state that Pinard does not know."""
        return not self.clean and self.mergeable_state not in ("behind", "dirty", "draft", "unknown")

    @property
    def conflict(self) -> bool:
        return self.state == "open" and self.mergeable is False


class Merge(Answer):
    merged: bool


class AsyncMerge(Answer):
    status: str
    uuid: str = Field("", validation_alias=AliasPath("details", "uuid"))
    message: str = Field("", validation_alias=AliasPath("details", "message"))


class Comment(Written):
    """In a conversation, or on a line."""

    created_at: datetime
    in_reply_to_id: int = 0
    path: str = ""
    line: int | None = None
    original_line: int | None = None


class Review(Written):
    state: str
    commit_id: str = ""
    submitted_at: datetime | None = None


class WorkflowRun(Row):
    listed_as = "workflow_runs"
    name: str = ""
    workflow_id: int
    check_suite_id: int = 0
    run_attempt: int = 1
    event: str
    path: str = ""
    head_branch: str = ""
    head_sha: str = ""
    status: str = ""
    conclusion: str = ""
    html_url: str = ""
    updated_at: datetime

    @property
    def ref(self) -> str:
        """Its branch or tag. Empty if it is for a bare commit."""
        return "" if self.head_branch == self.head_sha else self.head_branch


class Job(Row):
    listed_as = "jobs"
    name: str
    conclusion: str = ""


class Output(Answer):
    title: str = ""
    summary: str = ""
    text: str = ""


class CheckRun(Row):
    listed_as = "check_runs"
    name: str
    status: str
    conclusion: str = ""
    html_url: str = ""
    completed_at: datetime | None = None
    output: Output = Output()
    suite: int = Field(0, validation_alias=AliasPath("check_suite", "id"))
    app: int | None = Field(None, validation_alias=AliasPath("app", "id"))


class Status(Row):
    # The combined `state` beside them is left out: it is "pending" when there are none.
    listed_as = "statuses"
    context: str
    state: str
    description: str = ""
    target_url: str = ""
    updated_at: datetime


class Event(Row):
    event: str
    created_at: datetime
    actor: Account = NOBODY
    assignee: Account = NOBODY
    assigner: Account = NOBODY
    label: str = Field("", validation_alias=AliasPath("label", "name"))


class PageInfo(Answer):
    more: bool = Field(validation_alias="hasNextPage")
    cursor: str = Field("", validation_alias="endCursor")


class Connection(Answer):
    page: PageInfo = Field(validation_alias="pageInfo")
    nodes: tuple[object, ...] = ()


class Graph(Answer):
    errors: tuple[Detail, ...] = ()


class Rows(Answer):
    rows: Connection = Field(validation_alias=AliasPath("data", "repository", "item", "rows"))


class ClassicRule(Answer):
    linear: bool = Field(False, validation_alias="requiresLinearHistory")
    resolving: bool = Field(False, validation_alias="requiresConversationResolution")
    signatures: bool = Field(False, validation_alias="requiresSignatures")
    may_push: bool = Field(True, validation_alias="viewerCanPush")


MERGE_STATE = """
id isInMergeQueue isMergeQueueEnabled reviewDecision
baseRef {
  refUpdateRule { requiresLinearHistory requiresConversationResolution requiresSignatures viewerCanPush }
}
"""


class MergeState(Answer):
    """What only GraphQL shows of a pull request."""

    id: str
    queued: bool = Field(validation_alias="isInMergeQueue")
    has_queue: bool = Field(validation_alias="isMergeQueueEnabled")
    review: str = Field("", validation_alias="reviewDecision")
    rule: ClassicRule | None = Field(None, validation_alias=AliasPath("baseRef", "refUpdateRule"))

    @property
    def classic(self) -> ClassicRule:
        return self.rule or ClassicRule.model_validate({})


class MergeStateOf(Answer):
    item: MergeState = Field(validation_alias=AliasPath("data", "repository", "item"))


THREAD = "isResolved comments(first: 1) { nodes { fullDatabaseId } }"


class Thread(Answer):
    resolved: bool = Field(validation_alias="isResolved")
    first: int | None = Field(None, validation_alias=AliasPath("comments", "nodes", 0, "fullDatabaseId"))


EDIT = "editedAt editor { __typename login }"


class Edit(Answer):
    at: datetime = Field(validation_alias="editedAt")
    login: str = Field("", validation_alias=AliasPath("editor", "login"))
    kind: str = Field("", validation_alias=AliasPath("editor", "__typename"))

    @property
    def editor(self) -> str:
        """The editor's name. GraphQL drops the suffix that keeps an app from passing for a user."""
        return f"{self.login}[bot]" if self.kind == "Bot" else self.login
