"""`chat.PLATFORM.watch.CHANNEL.PROJECT` in vignes.yaml."""

from typing import Annotated

from pydantic import AfterValidator, Field

from pinard_core.config.section import Section, Texts
from pinard_core.model.watches import MOST_PER_HOUR, PER_HOUR, alternatives, bot_name


class WatchSettings(Section):
    """Its keys are those of `Watch`."""

    match: Annotated[Texts, AfterValidator(lambda given: alternatives(", ".join(given)))] = ()
    bot: Annotated[str, AfterValidator(bot_name)] = ""
    start: bool = False
    per_hour: int = Field(default=PER_HOUR, ge=1, le=MOST_PER_HOUR)
