"""The base of everything that is stored or sent."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict

# Of the daemon's files. Adding a field with a default needs no new number.
FORMAT = 1


class Record(BaseModel):
    # Unknown fields are ignored because a worker can be older than the daemon.
    model_config = ConfigDict(
        frozen=True,
        # Most processes need few of the validators.
        defer_build=True,
        validate_by_name=True,
        serialize_by_alias=True,
        # Most values are ids that come once, and would fill the cache for hours.
        cache_strings="keys",
    )

    def but(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        if unknown := changes.keys() - type(self).model_fields.keys():
            raise TypeError(f"{type(self).__name__} has no field {min(unknown)}")
        return self.model_copy(update=changes)

    def encode(self) -> bytes:
        return self.model_dump_json().encode()


class Stored(Record):
    """A record that the daemon keeps, in a file of its own."""

    table: ClassVar[str]
    # Whether surfaces see it, in the daemon's view.
    public: ClassVar[bool] = False
    # Whether `pinard gc` removes old ended ones. Others still decide something, such as who is revoked.
    collected: ClassVar[bool] = False

    format: int = FORMAT
    id: str

    @classmethod
    def hides(cls, id: str) -> bool:
        """Whether that record is kept from people, though its kind is public."""
        return False

    @property
    def ended(self) -> bool:
        """Whether it is history. Such records are read on demand, so that they slow nothing down."""
        return False

    @property
    def sessions_needed(self) -> Sequence[str]:
        """The ids of the sessions without whose records this one makes no sense. Some may be empty."""
        return ()


class ReadOnDemand(Stored):
    """A record of which there are too many to keep in memory, so it counts as ended from the start."""

    @property
    def ended(self) -> bool:
        return True


class UnderWay(Stored):
    """Something that is happening to one session, until it is over. It has that session's id."""

    collected = True

    over: bool = False

    @property
    def ended(self) -> bool:
        return self.over

    @property
    def sessions_needed(self) -> list[str]:
        return [self.id]


def utc_now() -> datetime:
    return datetime.now(UTC)
