"""When to try an alert again, and when to let it go."""

from datetime import timedelta

from pinard_core.model.errors import ConfigError, PinardError, Unavailable
from pinard_core.model.limits import backoff
from pinard_core.plugins.protocols.notifier import Busy

# Older than this when its turn comes, an alert is history.
NEWS_FOR = timedelta(days=1)
# By the alert's age, so that a restart does not begin again, and a dead target's backlog drains.
_RETRY_FOR = timedelta(hours=1)
_FEWEST_ATTEMPTS = 3
_LONGEST_PAUSE = 60
_LONGEST_REQUESTED_PAUSE = 600


def pause(error: PinardError, attempts: int, age: timedelta) -> float | None:
    """Seconds until the next attempt, or None if there is to be none."""
    if not isinstance(error, Unavailable | ConfigError):
        return None
    if attempts >= _FEWEST_ATTEMPTS and age >= _RETRY_FOR:
        return None
    requested = min(error.seconds, _LONGEST_REQUESTED_PAUSE) if isinstance(error, Busy) else 0
    return max(requested, backoff(0.25, _LONGEST_PAUSE, attempts))
