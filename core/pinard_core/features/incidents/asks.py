"""The ask about a failure that several sessions share."""

from pinard_core.model.asks import DISMISS, SEEN, Details, Kind, Option


class SharedFailure(Details):
    incident: str


_FIX = Option("Spawn a fixer", "Fixer requested", tone="good")
INCIDENT = Kind("incident", {"fix": _FIX, "dismiss": DISMISS, "ack": SEEN}, details=SharedFailure)
