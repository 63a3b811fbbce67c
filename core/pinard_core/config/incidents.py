"""When failures count as one incident, and for how long they are held."""

from pydantic import Field, model_validator

from pinard_core.config.section import Section


class Incidents(Section):
    enabled: bool = True
    # This many that fail the same way are an incident, even if their target is not known to be broken.
    sessions: int = Field(default=3, ge=2)
    hold_minutes: float = Field(default=120, gt=0, le=7 * 24 * 60)

    @model_validator(mode="before")
    @classmethod
    def _just_the_switch(cls, given: object) -> object:
        return {"enabled": given} if isinstance(given, bool | str) else given
