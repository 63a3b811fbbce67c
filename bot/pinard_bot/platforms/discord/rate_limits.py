"""How long a request waits for Discord's allowance."""

import asyncio

import discord
from discord.http import Ratelimit

# Shorter pauses, such as the one between two reactions, are sat out. Longer ones are the outbox's.
_LONGEST_WAIT_SECONDS = 1.0


class Allowance(Ratelimit):
    """One of Discord's rate limits. A request waits, or is refused, only when none is left.

    The library's own refuses every request while the reset is far off, however much is left.
    """

    async def acquire(self) -> None:
        self._last_request = self._loop.time()
        while self.remaining <= 0 and (wait := (self.expires or 0) - self._loop.time()) > 0:
            if wait > _LONGEST_WAIT_SECONDS:
                raise discord.RateLimited(wait)
            await asyncio.sleep(wait)
        self.remaining -= 1

    async def __aexit__(self, *_: object) -> None:
        """The request that used the last of the allowance has its answer, and waits for nothing."""


def wait_briefly(client: discord.Client) -> None:
    """Have a client raise `RateLimited` in place of any long wait."""
    discord.http.Ratelimit = Allowance  # type: ignore[misc]
    # For a 429. The constructor's own option allows no less than 30.
    client.http.max_ratelimit_timeout = _LONGEST_WAIT_SECONDS
