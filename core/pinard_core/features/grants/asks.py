"""The asks about an agent's requests."""

from pinard_core.features.asks.model.reminders import InTurn
from pinard_core.model.asks import Details, Kind, Lines, Option, YesOrNo
from pinard_core.model.sessions import Session


class Grantable(Details):
    """What a grant would be for, if the ask's answer makes one."""

    key: str
    # Empty if the request cannot be compared with other sessions'.
    common_key: str = ""
    # For people: "run a command". Empty if the ask's title says it.
    deed: str = ""
    host: str = ""


class Patterns(Details):
    # Such as `pytest *`: what a click may grant in place of the exact request.
    patterns: Lines = ()
    # Always allow itself grants them.
    always_by_pattern: YesOrNo = False


class Request(Grantable, Patterns, InTurn):
    # How long a grant for more than one session lasts, unless someone gives a time.
    grant_seconds: int | float = 0
    # If a yes is to be followed by the offer of a rule: the count of yeses that earns one.
    earns_rule: int = 0


def _withdrawn(details: Request, session: Session) -> str:
    if details.request in session.open_requests:
        return ""
    if session.reason in ("recovering", "handoff", "agent_failed", "parked"):
        return "No longer needed: the agent died or was stopped while it waited. Nothing was run."
    return "No longer needed: the turn was interrupted or ended, or the agent withdrew the request."


def _request_kind(name: str, allow: str, always: str) -> Kind:
    options = {
        "allow": Option(allow, "Allowed", tone="good"),
        "always": Option(always, "Always allowed"),
        "deny": Option("Deny", "Denied", tone="bad"),
    }
    return Kind(name, options, details=Request, overtaken=_withdrawn, in_turn=True)


PERMISSION = _request_kind("permission", "Allow", "Always allow")
NETWORK = _request_kind("network", "Allow in this session", "Always allow in the project")
RULE = Kind(
    "rule",
    {"accept": Option("Make it a rule", "Made a rule"), "ignore": Option("Keep asking", "Declined")},
    details=Grantable,
    holds_up=False,
    reminds=False,
)
