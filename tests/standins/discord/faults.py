"""Failures, delays and rate limits that a test asks for. They work as Slack's do."""

import math
import time

from tests.standins.slack import faults
from tests.standins.slack.rates import Window

from .rates import ALLOWANCES, GLOBAL
from .routes import ROUTES

# More than any test uses, in a window as long as some of Discord's.
_AMPLE = (100_000, 300)


def _known(name):
    if name not in ROUTES:
        raise ValueError(f"the stand-in has no call {name!r}")
    return name


class Faults(faults.Faults):
    _global = None

    def keep_published_limits(self):
        self._global = Window()
        # The windows that are open are the long ones of the ample allowance.
        self._windows = {}

    def global_wait(self, call):
        """The wait if the call is one too many for the whole bot."""
        return self._global.wait(call.at, GLOBAL, 1) if self._global and "token" not in call.args else 0

    def heal(self):
        super().heal()
        self._allowances, self._windows = {}, {}

    def allow(self, name, *, calls, seconds):
        """Allow so many calls of that name about each channel, in each window."""
        self._allowances[_known(name)] = (calls, seconds)

    def count(self, call):
        """Count a call. Returns its answer's headers, and the wait if it is one too many."""
        usual = ALLOWANCES.get(call.method, _AMPLE) if self._global else _AMPLE
        calls, seconds = self._allowances.get(call.method, usual)
        key = (call.method, call.args.get("channel"))
        ends, used = self._windows.get(key, (0, 0))
        ends, used = self._windows[key] = (ends, used + 1) if call.at < ends else (call.at + seconds, 1)
        left = math.ceil((ends - call.at) * 1000) / 1000
        headers = {
            "X-RateLimit-Bucket": call.method,
            "X-RateLimit-Limit": str(calls),
            "X-RateLimit-Remaining": str(max(calls - used, 0)),
            "X-RateLimit-Reset": f"{time.time() + left:.3f}",
            "X-RateLimit-Reset-After": f"{left:.3f}",
        }
        return headers, left if used > calls else 0

    def fail(self, name, *, times=1, status=None, code=None, match="", after_effect=False):
        """Answer with the HTTP `status` and Discord's `code`; with no status, cut the connection."""
        times = math.inf if times is None else times
        self._faults.append(faults.Fault(_known(name), times, status, code, match, after_effect))

    def delay(self, name, seconds):
        self.delays[_known(name)] = seconds
