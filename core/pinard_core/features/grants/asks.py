"""The asks about an agent's requests."""

from pinard_core.model.asks import Ask, Kind, Option
from pinard_core.model.sessions import Session

_DENY = Option("Deny", "Denied", tone="bad")


def _withdrawn(ask: Ask, session: Session) -> str:
    if ask.about["request"] in session.open_requests:
        return ""
    if session.reason in ("recovering", "handoff", "agent_failed", "parked"):
        return "No longer needed: the agent died or was stopped while it waited. Nothing was run."
    return "No longer needed: the turn was interrupted or ended, or the agent withdrew the request."


KINDS = (
    Kind(
        "permission",
        {
            "allow": Option("Allow", "Allowed", tone="good"),
            "always": Option("Always allow", "Always allowed"),
            "deny": _DENY,
        },
        overtaken=_withdrawn,
        in_turn=True,
    ),
    Kind(
        "network",
        {
            "allow": Option("Allow in this session", "Allowed", tone="good"),
            "always": Option("Always allow in the project", "Always allowed"),
            "deny": _DENY,
        },
        overtaken=_withdrawn,
        in_turn=True,
    ),
    Kind(
        "rule",
        {"accept": Option("Make it a rule", "Made a rule"), "ignore": Option("Keep asking", "Declined")},
        holds_up=False,
        reminds=False,
    ),
)
