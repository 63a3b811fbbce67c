"""Telling a provider's rate limit or outage from an agent's other errors, and how long to wait it out."""

import re
from datetime import datetime, timedelta

from pinard_core.model.limits import backoff
from pinard_core.model.record import Stored

_LONGEST_SECONDS = 900
# An error this soon after a wait belongs to the same outage.
_RELAPSE = timedelta(minutes=30)
_PASSING = re.compile(
    r"rate[ _-]?limit|too many requests|overloaded|usage limit|resource[ _]exhausted|service[ _]?unavailable"
    r"|bad gateway|gateway time-?out|internal[ _]?server[ _]?error|connection error"
    r"|\b(error|status|code|http)\W{0,4}(429|50[0234]|529)\b",
    re.IGNORECASE,
)
# Providers send these with status 429 too, but no wait mends them.
_LASTING = re.compile(r"insufficient_quota|credit balance|request too large", re.IGNORECASE)


class Outage(Stored):
    """An agent's latest outage. The agent stands for its provider, which Pinard cannot see."""

    table = "outages"

    agent: str
    # Waits since the last turn that finished.
    waits: int
    until: datetime

    @property
    def sentence(self) -> str:
        return (
            f"The provider of {self.agent} is limiting requests, or is down. "
            f"Pinard tries again by itself at {self.until:%H:%M:%S %Z}."
        )


def is_outage(error: str) -> bool:
    return bool(_PASSING.search(error)) and not _LASTING.search(error)


def is_news(known: Outage | None, now: datetime) -> bool:
    return not known or now > known.until + _RELAPSE


def struck(outage: Outage, first_seconds: float, now: datetime) -> Outage:
    """The outage after one more error. Those of turns that were already running add no wait."""
    if now < outage.until:
        return outage
    seconds = backoff(first_seconds, max(first_seconds, _LONGEST_SECONDS), outage.waits)
    return outage.but(waits=outage.waits + 1, until=now + timedelta(seconds=seconds))
