"""`conductors`, `grants`, `incidents`, `review` and `retention` in vignes.yaml."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import BeforeValidator, Field

from pinard_core.config.durations import duration
from pinard_core.config.reminders import Seconds, is_off
from pinard_core.config.section import Section
from pinard_core.model.errors import UsageError

_MODEL = r"^([A-Za-z0-9_][A-Za-z0-9_.:/@+=,\[\]-]{0,199})?$"


class Conductors(Section):
    # Empty: the agent at the top of the file. It must be able to use MCP tools.
    agent: str = ""
    # The workers' model is never inherited.
    model: str = Field(default="", pattern=_MODEL)
    maitres: bool = True
    # How long news is gathered before it starts a turn.
    batch_seconds: float = Field(default=10, ge=0, le=3600)
    # The caps are each conductor's own. Turns that a person starts are not counted.
    max_turns_per_hour: int = Field(default=20, ge=1)
    max_spawns_per_hour: int = Field(default=10, ge=0)
    max_messages_per_hour: int = Field(default=60, ge=0)
    max_calls_per_turn: int = Field(default=50, ge=1)


class Grants(Section):
    # Off, Pinard shares no card and offers nothing. Grants that people give still hold.
    enabled: bool = True
    # Of a grant for a parcelle or a vigne, unless another time is given. Zero is until it is revoked.
    expire_seconds: Seconds = 28800
    # How many times a command is allowed before a rule is offered. Zero is never.
    offer_after: int = Field(default=3, ge=0)


class Incidents(Section):
    shorthand = "enabled"
    enabled: bool = True
    # This many that fail the same way are an incident, even if their target is not known to be broken.
    sessions: int = Field(default=3, ge=2)
    hold_minutes: float = Field(default=120, gt=0, le=7 * 24 * 60)


class Reviews(Section):
    shorthand = "agent"
    # Empty: the vigne's agent.
    agent: str = ""
    model: str = Field(default="", pattern=_MODEL)
    # For the reviewer, from the moment that it is wanted. The author then has as long for the findings.
    timeout_seconds: float = Field(default=900, gt=0, le=6 * 3600)


def _switched(given: object) -> object:
    return ({} if given else None) if isinstance(given, bool) else given


# `true` takes the defaults, and `false` lets one vigne opt out.
ReviewsOrOff = Annotated[Reviews | None, BeforeValidator(_switched)]

_LONGEST = timedelta(days=36_500)


def _checked(given: object) -> str:
    typed = str(given).strip().lower()
    if typed in ("forever", "for ever"):
        return "forever"
    if is_off(typed):
        raise ValueError(
            f"'{typed}' could mean keep all or keep none. Write `forever`, or a time such as 30d."
        )
    if re.search(r"[0-9] ?m\b", typed):
        raise ValueError(f"'{typed}' could mean minutes or months. Write 180d, 30min or `forever`.")
    try:
        duration(typed)
    except UsageError:
        raise ValueError("must be `forever`, or a time with its unit, such as 12h, 30d or 8w") from None
    return typed


Age = Annotated[str, BeforeValidator(_checked)]


def kept_for(age: str) -> timedelta:
    return _LONGEST if age == "forever" else min(duration(age), _LONGEST)


class Retention(Section):
    streams: Age = "60d"
    logs: Age = "30d"
    checkpoints: Age = "30d"
    ignored_files: Age = "30d"
    sessions: Age = "180d"
