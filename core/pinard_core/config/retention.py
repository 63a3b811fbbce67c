"""`retention` in vignes.yaml: how long `pinard gc` keeps each thing."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import BeforeValidator

from pinard_core.config.reminders import is_off
from pinard_core.config.section import Section
from pinard_core.model.durations import duration
from pinard_core.model.errors import UsageError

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
