"""Failures, delays and rate limits that a test asks for. They work as Slack's do."""

import math

from tests.standins.slack import faults

from .routes import ROUTES


def _known(name):
    if name not in ROUTES:
        raise ValueError(f"the stand-in has no call {name!r}")
    return name


class Faults(faults.Faults):
    def fail(self, name, *, times=1, status=None, code=None, match="", after_effect=False):
        """Answer with the HTTP `status` and Discord's `code`; with no status, cut the connection."""
        times = math.inf if times is None else times
        self._faults.append(faults.Fault(_known(name), times, status, code, match, after_effect))

    def delay(self, name, seconds):
        self.delays[_known(name)] = seconds
