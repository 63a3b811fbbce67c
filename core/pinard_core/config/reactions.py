"""`reactions` in vignes.yaml: what follows from each event. A row has only the keys that it can use."""

import re
from collections.abc import Set
from enum import Enum, auto
from typing import Literal, NamedTuple, TypeVar

from pydantic import Field, field_validator

from pinard_core.config.reminders import Seconds
from pinard_core.config.section import Section, Texts
from pinard_core.model.cards import Priority


class Route(Enum):
    """Where one piece of feedback goes."""

    AGENT = auto()
    PEOPLE = auto()
    # Its retries are used up, so a person decides.
    HELD = auto()


class Reaction(NamedTuple):
    # `agent`, `notify` or `merge`.
    action: str = "agent"
    message: str = ""
    # How often it goes to the agent before a person is asked. None: the event's own rule.
    retries: int | None = None

    def route(self, sent: int = 0) -> Route:
        if self.action != "agent":
            return Route.PEOPLE
        return Route.HELD if self.retries is not None and sent >= self.retries else Route.AGENT


S = TypeVar("S", bound=Section)

_MESSAGE_CHARACTERS = 2000


class _Row(Section):
    shorthand = "action"
    priority: Literal["default", "urgent", "action", "warning", "info"] = "default"


class _Worded(_Row):
    message: str = Field(default="", max_length=_MESSAGE_CHARACTERS)


class _Timed(_Row):
    # None: never or, for an ask, as `reminders` says.
    escalate_seconds: Seconds | None = None


class Notice(_Row):
    action: Literal["notify"] = "notify"


class News(_Worded):
    action: Literal["notify"] = "notify"


class Waiting(_Timed):
    action: Literal["notify"] = "notify"


class Green(_Worded, _Timed):
    action: Literal["notify", "merge"] = "notify"


class Feedback(_Worded, _Timed):
    action: Literal["agent", "notify"] = "agent"


class Repeated(Feedback):
    # None: no limit or, for pipelines, `circuit_breaker`.
    retries: int | None = Field(default=None, ge=0)


class BotComments(Repeated):
    # A bot may answer every push for ever.
    retries: int | None = Field(default=5, ge=0)
    bots: Texts = ()
    # Bots that the forge takes for people.
    ignore: Texts = ()

    @field_validator("bots", "ignore")
    @classmethod
    def _user_names(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if not all(re.fullmatch(r"[\w.\[\]-]+", name) for name in names):
            raise ValueError('List user names with no @, such as ["reviewer[bot]", lint-account]')
        return tuple(name.lower() for name in names)


class Reactions(Section):
    pipeline_failed: Repeated = Repeated()
    review_comment: Repeated = Repeated()
    bot_comment: BotComments = BotComments()
    merge_conflict: Repeated = Repeated()
    main_pipeline_failed: Feedback = Feedback()
    tag_pipeline_failed: Feedback = Feedback()
    needs_approval: Green = Green()
    mr_opened: News = News()
    mr_merged: News = News()
    mr_closed: News = News()
    circuit_breaker: Waiting = Waiting()
    permission: Waiting = Waiting()
    session_lost: Waiting = Waiting()
    session_warning: Notice = Notice()

    def over(self, top: "Reactions", beside: Set[str] = frozenset()) -> "Reactions":
        """Merge into the top's rows, which `circuit_breaker` and `auto_merge` outrank if set `beside`."""
        if "circuit_breaker" in beside:
            top = top.but(pipeline_failed=top.pipeline_failed.but(retries=None))
        if "auto_merge" in beside:
            top = top.but(needs_approval=top.needs_approval.but(action="notify"))
        return _merged(self, top)

    def rules(self) -> dict[str, Reaction]:
        return {event: Reaction(**row.model_dump(include=set(Reaction._fields))) for event, row in self}

    def escalations(self) -> dict[str, float]:
        """The seconds of each row that gives any. Zero is never."""
        timed = ((event, row.escalate_seconds) for event, row in self if isinstance(row, _Timed))
        return {event: seconds for event, seconds in timed if seconds is not None}

    def priority(self, event: str) -> Priority | None:
        row: _Row = dict(self).get("mr_merged" if event == "auto_merged" else event, _Row())
        return None if row.priority == "default" else row.priority


def _merged(own: S, top: S) -> S:
    given = {key: value for key, value in own if key in own.model_fields_set}
    inner = {key: _merged(row, getattr(top, key)) for key, row in given.items() if isinstance(row, Section)}
    return top.but(**given | inner)
