"""The base of what a service answers."""

from pydantic import model_validator

from pinard_core.model.record import Record


class Answer(Record):
    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, given: object) -> object:
        return {k: v for k, v in given.items() if v is not None} if isinstance(given, dict) else given
