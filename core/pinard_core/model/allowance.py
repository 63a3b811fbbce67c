"""A limit of rate that lets a burst through."""

from typing import NamedTuple


class Allowance(NamedTuple):
    burst: int
    # How long one use takes to grow back.
    seconds: float
    full_at: float = 0

    def wait(self, now: float) -> float:
        """Until the next use is allowed."""
        return max(0, self.full_at - now - (self.burst - 1) * self.seconds)

    def used(self, now: float) -> "Allowance":
        return self._replace(full_at=max(self.full_at, now) + self.seconds)
