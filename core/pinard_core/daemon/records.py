"""The records that the daemon keeps for itself."""

from typing import ClassVar

from pinard_core.model.commands import Result
from pinard_core.model.record import Stored


class Served(Stored):
    """A command that was carried out, kept for as long as the bus could deliver it again."""

    table: ClassVar[str] = "served"

    result: Result

    @property
    def ended(self) -> bool:
        return True


class Alerted(Stored):
    """The problems that people have been told of, so that a restart does not tell them again."""

    table: ClassVar[str] = "alerts"

    id: str = "current"
    texts: dict[str, str] = {}
