"""Limits of size and rate. docs/commands.md lists them."""

from collections import defaultdict, deque
from typing import NamedTuple

from pinard_core.model.errors import Refused

KB = 1024
MB = 1024 * KB

MESSAGE_BYTES = 200 * KB
ATTACHMENT_BYTES = 20 * MB
# What a card can show on every surface.
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif")
CONFIG_BYTES = 1 * MB
QUEUED_MESSAGES = 200
COMMANDS_A_MINUTE = 300
# The sessions that one spawn may wait for.
PREREQUISITES = 20
# Of one session's permission requests: those that people are asked about, and those that wait behind them.
OPEN_REQUESTS = 5
QUEUED_REQUESTS = 200
# Of the untracked files that a checkpoint or a diff puts into git: each one, and all together.
UNTRACKED_FILE_BYTES = 10 * MB
UNTRACKED_BYTES = 100 * MB

# JSON spends up to six bytes on a character, and the bus carries 1 MB in a message.
EVENT_CHARACTERS = 150_000
# Of an agent's plan, which every surface must be able to show whole.
PLAN_CHARACTERS = 50_000


def check_message(text: str) -> None:
    if (size := len(text.encode())) > MESSAGE_BYTES:
        raise Refused(
            f"That message is {-(-size // KB)} KB, and the limit is {MESSAGE_BYTES // KB} KB. "
            "Attach it as a file, or put it in the repository."
        )


def check_attachment(name: str, size: int) -> None:
    if size > ATTACHMENT_BYTES:
        raise Refused(f"{name} is over the limit of {ATTACHMENT_BYTES // MB} MB for an attachment.")


class RateLimit:
    """Counts what each sender did over the last minute."""

    def __init__(self, most: int = COMMANDS_A_MINUTE, what: str = "commands") -> None:
        self._most = most
        self._what = what
        self._times: defaultdict[str, deque[float]] = defaultdict(deque)

    def count(self, person: str, now: float) -> None:
        times = self._times[person]
        while times and times[0] <= now - 60:
            times.popleft()
        if len(times) >= self._most:
            wait = int(times[0] + 60 - now) + 1
            raise Refused(f"The limit is {self._most} {self._what} a minute. Try again in {wait} s.")
        times.append(now)


class Allowance(NamedTuple):
    burst: int
    # How long one use takes to grow back.
    seconds: float
    full_at: float = 0

    def wait(self, now: float) -> float:
        """The seconds until the next use is allowed."""
        return max(0, self.full_at - now - (self.burst - 1) * self.seconds)

    def used(self, now: float) -> "Allowance":
        return self._replace(full_at=max(self.full_at, now) + self.seconds)


def backoff(first: float, longest: float, doublings: int) -> float:
    """How long to wait: `first`, doubled that often, up to `longest`."""
    return min(first * 2.0 ** min(doublings, 32), longest)
