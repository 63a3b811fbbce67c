"""What a look at a merge request is given, and what it can call for."""

from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import NamedTuple

from pinard_core.config.reactions import Reaction, Route
from pinard_core.model.forge import Pipeline
from pinard_core.model.issues import Comment


class Step(Enum):
    OPENED = auto()
    PASSED = auto()
    FAILED = auto()
    TRIPPED = auto()
    BLOCKED = auto()
    REVIEW = auto()
    BOT_REVIEW = auto()
    HOLD = auto()
    CONFLICT = auto()
    ASK = auto()
    REDRAW = auto()
    MERGED = auto()
    CLOSED = auto()
    AFTER_MERGE = auto()
    FINISH = auto()


class Action(NamedTuple):
    """A step, and what it is about."""

    step: Step
    # The id for its message to the agent, by which the answer is known.
    message: str = ""
    comments: tuple[Comment, ...] = ()
    pipeline: Pipeline | None = None
    tag: str = ""
    route: Route = Route.AGENT


class Policy(NamedTuple):
    """What the configuration says."""

    circuit_breaker: int
    auto_merge: bool
    monitor_post_merge: bool
    # Whether that forge user's words may reach an agent.
    trusted: Callable[[str], bool]
    # That forge user's name in Pinard if they may approve, and otherwise "".
    approver: Callable[[str], str]
    # By event.
    reactions: Mapping[str, Reaction] = {}
    # In lower case: the review bots that are heard, and the accounts that are not.
    bots: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    # Whether each listed person may approve.
    people: Mapping[str, bool] = {}

    def reaction(self, event: str) -> Reaction:
        return self.reactions.get(event, Reaction())

    @property
    def most_failures(self) -> int:
        retries = self.reaction("pipeline_failed").retries
        return self.circuit_breaker if retries is None else retries

    def step_for(self, comment: Comment) -> Step | None:
        """What to do with a comment. None for one that nobody needs to hear."""
        name = comment.author.lower()
        if comment.ours or name in self.ignored:
            return None
        if name in self.bots:
            return Step.BOT_REVIEW
        if self.trusted(comment.author):
            return Step.REVIEW
        return None if comment.bot else Step.HOLD
