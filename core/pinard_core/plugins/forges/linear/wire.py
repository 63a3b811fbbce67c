"""All that Pinard asks of Linear, and what it reads of the answers.

Linear prices a query by the sizes of its pages, so each is stated.
"""

from datetime import datetime
from typing import Generic, TypeVar

from pydantic import AliasChoices, AliasPath, ConfigDict, Field
from pydantic.alias_generators import to_camel

from pinard_core.plugins.forges.common.answer import Answer

_PAGE = "pageInfo { hasNextPage endCursor }"
_STATE = "id name type position"
# A comment need not move `updatedAt`. The newest is at one end of the list, whichever way that runs.
_ISSUE = f"""
    id number identifier title description url updatedAt archivedAt trashed
    creator {{ email }}
    state {{ {_STATE} }}
    labels(first: 50) {{ nodes {{ id name }} }}
    firstComment: comments(first: 1) {{ nodes {{ id }} }}
    lastComment: comments(last: 1) {{ nodes {{ id }} }}
"""

WORKSPACE = """query Workspace($team: String!) {
    viewer { id displayName email url organization { urlKey } }
    teams(first: 1, filter: {key: {eq: $team}}) { nodes { id } }
}"""

ASSIGNED = f"""query Assigned($team: ID!, $user: ID!, $closed: [String!]!, $after: String) {{
    page: issues(
        first: 25
        after: $after
        filter: {{
            team: {{id: {{eq: $team}}}}
            assignee: {{id: {{eq: $user}}}}
            state: {{type: {{nin: $closed}}}}
        }}
    ) {{ nodes {{ {_ISSUE} }} {_PAGE} }}
}}"""

ISSUE = f"""query Issue($team: ID!, $number: Float!) {{
    page: issues(
        first: 1, includeArchived: true, filter: {{team: {{id: {{eq: $team}}}}, number: {{eq: $number}}}}
    ) {{ nodes {{ {_ISSUE} }} }}
}}"""

CHANGES = f"""query Changes($issue: String!, $after: String) {{
    within: issue(id: $issue) {{
        page: history(first: 50, after: $after) {{
            nodes {{
                createdAt updatedAt toAssigneeId toTitle updatedDescription
                actor {{ email }}
                descriptionUpdatedBy {{ email }}
            }}
            {_PAGE}
        }}
    }}
}}"""

COMMENTS = f"""query Comments($issue: String!, $after: String) {{
    within: issue(id: $issue) {{
        page: comments(first: 100, after: $after) {{
            nodes {{ id body createdAt user {{ email }} externalUser {{ id }} }}
            {_PAGE}
        }}
    }}
}}"""

STATES = f"""query States($team: ID!, $after: String) {{
    page: workflowStates(first: 100, after: $after, filter: {{team: {{id: {{eq: $team}}}}}}) {{
        nodes {{ {_STATE} }} {_PAGE}
    }}
}}"""

LABELS = f"""query Labels($name: String!, $after: String) {{
    page: issueLabels(first: 100, after: $after, filter: {{name: {{eqIgnoreCase: $name}}}}) {{
        nodes {{ id name team {{ id }} }} {_PAGE}
    }}
}}"""

USERS = """query Users($name: String!) {
    page: users(
        first: 1, filter: {or: [{email: {eqIgnoreCase: $name}}, {displayName: {eqIgnoreCase: $name}}]}
    ) { nodes { id } }
}"""

CREATE_COMMENT = """mutation CreateComment($input: CommentCreateInput!) {
    done: commentCreate(input: $input) { success }
}"""

CREATE_LABEL = """mutation CreateLabel($input: IssueLabelCreateInput!) {
    done: issueLabelCreate(input: $input) { success made: issueLabel { id } }
}"""

CREATE_ISSUE = f"""mutation CreateIssue($input: IssueCreateInput!) {{
    done: issueCreate(input: $input) {{ success made: issue {{ {_ISSUE} }} }}
}}"""

UPDATE_ISSUE = """mutation UpdateIssue($issue: String!, $input: IssueUpdateInput!) {
    done: issueUpdate(id: $issue, input: $input) { success }
}"""

N = TypeVar("N")


class Shape(Answer):
    model_config = ConfigDict(alias_generator=to_camel)


class PageInfo(Shape):
    has_next_page: bool = False
    end_cursor: str = ""


class Page(Shape, Generic[N]):
    nodes: tuple[N, ...]
    page_info: PageInfo = PageInfo()


class Paged(Shape, Generic[N]):
    page: Page[N] = Field(validation_alias=AliasChoices("page", AliasPath("within", "page")))


class Payload(Shape, Generic[N]):
    success: bool
    made: N | None = None


class Mutated(Shape, Generic[N]):
    done: Payload[N]


class Node(Shape):
    id: str


class User(Shape):
    email: str


class Organization(Shape):
    url_key: str


class Viewer(User):
    id: str
    display_name: str
    url: str
    organization: Organization


class Workspace(Shape):
    viewer: Viewer
    teams: Page[Node]


class State(Node):
    name: str
    type: str
    position: float


class Label(Node):
    name: str
    # None for one of the whole workspace.
    team: Node | None = None


class Issue(Node):
    number: int
    identifier: str
    title: str
    description: str = ""
    url: str
    updated_at: str
    archived_at: str = ""
    trashed: bool = False
    creator: User | None = None
    state: State
    labels: Page[Label]
    first_comment: Page[Node]
    last_comment: Page[Node]


class Change(Shape):
    # Linear adds later changes to an entry, so it covers the time between these two.
    created_at: datetime
    updated_at: datetime
    actor: User | None = None
    to_assignee_id: str = ""
    to_title: str = ""
    updated_description: bool = False
    description_updated_by: tuple[User, ...] = ()


class Comment(Node):
    body: str
    created_at: datetime
    user: User | None = None
    # Someone with no account, writing through Slack or e-mail.
    external_user: Node | None = None


class Extensions(Shape):
    type: str = ""
    code: str = ""
    user_presentable_message: str = ""


class Error(Shape):
    message: str = ""
    extensions: Extensions = Extensions()


class Failed(Shape):
    errors: tuple[Error, ...] = ()


class Answered(Shape, Generic[N]):
    data: N
