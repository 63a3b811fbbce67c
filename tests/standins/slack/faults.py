"""Failures, delays and rate limits that a test asks for."""

import json
import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from .methods import METHODS
from .rates import Rates

_OTHER_CALLS = ("response_url", "upload", "download")


@dataclass
class Fault:
    method: str
    times: float
    status: int | None
    error: str | None
    match: str | Callable
    after_effect: bool
    retry_after: int = 1

    def hits(self, call):
        if call.method != self.method or self.times <= 0:
            return False
        return (
            self.match(call.args)
            if callable(self.match)
            else self.match in json.dumps(call.args, ensure_ascii=False)
        )


def _known(method):
    if method not in METHODS and method not in _OTHER_CALLS:
        raise ValueError(f"the stand-in has no method {method!r}")
    return method


class Faults:
    def __init__(self):
        self.early_calls = []
        self._published = None
        self.heal()

    def keep_published_limits(self):
        """From now on, refuse calls past the service's own rate limits. `heal` does not end these."""
        self._published = Rates()

    def heal(self):
        """End every failure, delay and rate limit."""
        self.delays = {}
        self._faults = []
        self._limits = {}
        self._served = defaultdict(list)
        self._wait_until = {}

    def fail(self, method, *, times=1, status=None, error=None, match="", after_effect=False, retry_after=1):
        """Fail the next calls of a Web API method, or of "response_url", "upload" or "download".

        The answer has the HTTP `status`, or Slack's `error`; with neither, the connection is cut.
        `times=None` is every time. `match` is text in the arguments, or a predicate on them. With
        `after_effect`, the call takes effect and only its answer is lost. A 429 asks for `retry_after` seconds.
        """
        times = math.inf if times is None else times
        self._faults.append(Fault(_known(method), times, status, error, match, after_effect, retry_after))

    def delay(self, method, seconds):
        self.delays[_known(method)] = seconds

    def rate_limit(self, channel, *, calls=1, seconds=1):
        """Serve so many calls about the channel in any window. As in Slack, each method has its own count."""
        self._limits[channel] = (calls, seconds)

    def take(self, call):
        fault = next((fault for fault in self._faults if fault.hits(call)), None)
        if fault:
            fault.times -= 1
        return fault

    def retry_after(self, call):
        """Whole seconds that the caller must wait; 0 lets the call through, and counts it."""
        channel = call.args.get("channel")
        if channel not in self._limits:
            return self._published.retry_after(call) if self._published else 0
        (calls, seconds), key = self._limits[channel], (call.method, channel)
        if call.at < self._wait_until.get(key, 0):
            self.early_calls.append(call)
            return math.ceil(self._wait_until[key] - call.at)
        recent = [at for at in self._served[key] if at > call.at - seconds]
        if len(recent) < calls:
            self._served[key] = [*recent, call.at]
            return 0
        wait = math.ceil(min(recent, default=call.at) + seconds - call.at)
        self._wait_until[key] = call.at + wait
        return wait
