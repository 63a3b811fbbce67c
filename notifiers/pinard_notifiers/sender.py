"""Gets alerts to one target, and keeps `status` true about it."""

import asyncio
import itertools
import logging
from collections.abc import Callable

from pinard_core.bus.problems import Problems
from pinard_core.model.errors import ConfigError, PinardError
from pinard_core.model.notifications import Alert
from pinard_core.model.record import utc_now
from pinard_core.model.text import plural
from pinard_core.plugins.target import Target
from pinard_notifiers import retries

log = logging.getLogger(__name__)

_VARIABLES_SECONDS = 2


class Sender:
    def __init__(self, target: Target, problems: Problems) -> None:
        self._target = target
        self._problems = problems
        self._name = target.name
        self._one_at_a_time = asyncio.Lock()
        # Since the target last took one.
        self._dropped = 0

    async def await_variables(self) -> None:
        """Nothing tells of an edit to .env, so it is looked at for as long as it is wrong."""
        while True:
            try:
                self._target.prepare()
            except ConfigError as error:
                self._problems.note(self._name, f"{self._name} is not set up. {error}")
                await asyncio.sleep(_VARIABLES_SECONDS)
            else:
                return self._problems.clear(self._name)

    async def deliver(self, alert: Alert, matters: Callable[[], object] = lambda: True) -> None:
        """Returns once it was taken, was given up, or no longer matters."""
        if utc_now() - alert.at > retries.NEWS_FOR:
            return log.warning("%s is not told of a %s, which is over a day old.", self._name, alert.event)
        for attempts in itertools.count(1):
            try:
                async with self._one_at_a_time:
                    if not matters():
                        return None
                    await self._target.send(alert)
            except PinardError as error:
                pause = retries.pause(error, attempts, utc_now() - alert.at)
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
