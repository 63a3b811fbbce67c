"""The records that the daemon keeps for itself."""

from pinard_core.model.commands import Result
from pinard_core.model.record import ReadOnDemand, Stored


class Served(ReadOnDemand):
    """A command that was carried out, kept for as long as the bus could deliver it again."""

    table = "served"

    result: Result


class Alerted(Stored):
    """The problems that people have been told of, so that a restart does not tell them again."""

    table = "alerts"

    id: str = "current"
    texts: dict[str, str] = {}
