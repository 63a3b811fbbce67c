"""How a platform counts calls, and how much of its limits goes to calls that can wait."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pinard_core.model.sessions import Origin

Method = Literal["post", "edit", "delete", "upload", "read", "react"]


class Budget(NamedTuple):
    """After `calls` calls in `seconds`, one that can wait comes `gap` seconds after the last."""

    calls: int
    seconds: float
    gap: float

    def free_at(self, made: Sequence[float]) -> float:
        """When the next may be made, given the times of the latest calls, oldest first."""
        return min(made[-self.calls] + self.seconds, made[-1] + self.gap) if len(made) >= self.calls else 0


@dataclass(frozen=True)
class RateLimits:
    # Whether a thread has limits of its own, apart from its channel's.
    by_thread: bool = False
    # The methods that have one limit for all channels.
    shared: tuple[Method, ...] = ()
    budgets: Mapping[Method, Budget] = field(default_factory=dict)

    def channel(self, place: Origin) -> str:
        return (self.by_thread and place.thread) or place.channel

    def limit(self, method: Method, place: Origin) -> tuple[Method, str]:
        """Names the limit that a call counts against."""
        return method, "" if method in self.shared else self.channel(place)
