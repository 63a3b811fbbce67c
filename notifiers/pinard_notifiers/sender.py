"""Gets alerts to one target, trying again while they matter, and keeps `status` true about it."""

import asyncio
import itertools
import logging
from collections.abc import Callable
from datetime import timedelta

from pinard_core.bus.problems import Problems
from pinard_core.model.errors import ConfigError, PinardError, Unavailable
from pinard_core.model.limits import backoff
from pinard_core.model.notifications import Alert
from pinard_core.model.record import utc_now
from pinard_core.model.text import plural
from pinard_core.plugins.protocols.notifier import Busy
from pinard_core.plugins.target import Target

# Older than this when its turn comes, an alert is history.
NEWS_FOR = timedelta(days=1)
# By the alert's age, so that a restart does not begin again, and a dead target's backlog drains.
_RETRY_FOR = timedelta(hours=1)
_FEWEST_ATTEMPTS = 3
_LONGEST_PAUSE = 60
_LONGEST_REQUESTED_PAUSE = 600
log = logging.getLogger(__name__)

_VARIABLES_SECONDS = 2


def retry_pause(error: PinardError, attempts: int, age: timedelta) -> float | None:
    """Seconds until the next attempt, or None if there is to be none."""
    if not isinstance(error, Unavailable | ConfigError):
        return None
    if attempts >= _FEWEST_ATTEMPTS and age >= _RETRY_FOR:
        return None
    requested = min(error.seconds, _LONGEST_REQUESTED_PAUSE) if isinstance(error, Busy) else 0
    return max(requested, backoff(0.25, _LONGEST_PAUSE, attempts))


class Sender:
    def __init__(self, target: Target, problems: Problems) -> None:
        self._target = target
        self._problems = problems
        self._name = target.name
        self._one_at_a_time = asyncio.Lock()
        # Since the target last took one.
        self._dropped = 0

    async def await_variables(self) -> None:
        """Wait until the target's variables are right. Nothing tells of an edit to .env, so this polls."""
        while True:
            try:
                self._target.prepare()
            except ConfigError as error:
                self._problems.note(self._name, f"{self._name} is not set up. {error}")
                await asyncio.sleep(_VARIABLES_SECONDS)
            else:
                return self._problems.clear(self._name)

    async def deliver(self, alert: Alert, matters: Callable[[], object] = lambda: True) -> None:
        """Send an alert, and return once it was taken, was given up, or no longer matters."""
        if utc_now() - alert.at > NEWS_FOR:
            return log.warning("%s is not told of a %s, which is over a day old.", self._name, alert.event)
        for attempts in itertools.count(1):
            try:
                async with self._one_at_a_time:
                    if not matters():
                        return None
                    await self._target.send(alert)
            except PinardError as error:
                pause = retry_pause(error, attempts, utc_now() - alert.at)
                self._dropped += pause is None
                self._complain(error)
                if pause is None:
                    return None
                await asyncio.sleep(pause)
            else:
                self._dropped = 0
                return self._problems.clear(self._name)
        raise AssertionError("the count never ends")

    def _complain(self, error: PinardError) -> None:
        dropped = f", and has missed {plural(self._dropped, 'alert')}" if self._dropped else ""
        advice = f"(try it with `pinard notify --test {self._name}`)"
        self._problems.note(self._name, f"{self._name} is failing{dropped} {advice}. {error}")
