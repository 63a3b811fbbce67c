"""What Linear answers, as far as Pinard reads it."""

from datetime import datetime
from typing import Generic, TypeVar

from pydantic import AliasChoices, AliasPath, ConfigDict, Field
from pydantic.alias_generators import to_camel

from pinard_core.plugins.forges.common.answer import Answer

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
