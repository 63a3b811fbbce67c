"""`grants` in vignes.yaml."""

from pydantic import Field

from pinard_core.config.reminders import Seconds
from pinard_core.config.section import Section


class Grants(Section):
    # Off, Pinard shares no card and offers nothing. Grants that people give still hold.
    enabled: bool = True
    # Of a grant for a parcelle or a vigne, unless another time is given. Zero is until it is revoked.
    expire_seconds: Seconds = 28800
    # How many times a command is allowed before a rule is offered. Zero is never.
    offer_after: int = Field(default=3, ge=0)
