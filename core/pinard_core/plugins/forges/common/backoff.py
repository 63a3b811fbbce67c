"""Keeping quiet for as long as a server asks, in every project on it."""

import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from email.utils import parsedate_to_datetime
from functools import cache

from pinard_core.model.record import utc_now
from pinard_core.plugins.forges.common.failures import Service

_USUAL_WAIT_SECONDS = 60
_LONGEST_WAIT_SECONDS = 3600


def wait_asked(retry_after: str, now: datetime) -> float:
    """Read a Retry-After header, which gives seconds or a date."""
    try:
        seconds = (
            int(retry_after)
            if retry_after.isdigit()
            else (parsedate_to_datetime(retry_after) - now).total_seconds()
        )
    except (TypeError, ValueError):
        return _USUAL_WAIT_SECONDS
    return min(seconds, _LONGEST_WAIT_SECONDS)


class Backoff:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._quiet_until = 0.0
        self.clock = utc_now()

    def observe(self, status: int, headers: Mapping[str, str]) -> None:
        with suppress(ValueError):
            self.clock = parsedate_to_datetime(headers.get("Date", ""))
        retry_after = headers.get("Retry-After", "")
        if status == 503 and retry_after:
            self.wait(wait_asked(retry_after, self.clock))

    def wait(self, seconds: float) -> None:
        self._quiet_until = max(self._quiet_until, time.monotonic() + min(seconds, _LONGEST_WAIT_SECONDS))

    def require_turn(self) -> None:
        if time.monotonic() < self._quiet_until:
            raise self._service.rate_limited()


backoff_for = cache(Backoff)
