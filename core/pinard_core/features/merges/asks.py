"""The asks about a merge request, and when each is out of date."""

from dataclasses import replace

from pinard_core.features.merges.model.merge_state import shown
from pinard_core.model.asks import (
    DONE_WITH,
    IGNORE,
    KILL,
    RETRY_OR_KILL,
    SEEN,
    SEND,
    TRY_AGAIN,
    Ask,
    Kind,
    Option,
)
from pinard_core.model.roles import Role
from pinard_core.model.sessions import Session


def _approval(ask: Ask, session: Session) -> str:
    request = session.merge_request
    if not request or request.seen.head != ask.about["commit"]:
        return "Outdated: there is a newer commit."
    if request.seen.state != "open":
        return f"No longer needed: it was {request.seen.state}."
    if ask.about.get("target", session.target) != session.target:
        return f"Outdated: it now merges into {session.target}."
    if request.asked != ask.about["commit"]:
        return "Outdated: it can no longer be merged as it is."
    same = ask.about.get("shown", shown(request)) == shown(request)
    return (
        ""
        if same
        else f"Outdated: {session.target} has moved and changed what would land, or a warning is new."
    )


def _breaker(ask: Ask, session: Session) -> str:
    tripped = session.merge_request and session.merge_request.tripped
    return "" if tripped else "No longer needed: the checks passed, or the merge request is over."


def _blocked(ask: Ask, session: Session) -> str:
    request = session.merge_request
    if not request or request.untracked or request.seen.state != "open":
        return "No longer needed: the merge request is over, or was let go."
    if request.seen.head != ask.about["commit"]:
        return "Outdated: there is a newer commit."
    same = request.seen.pipeline.blocked and request.seen.pipeline.id == ask.about["pipeline"]
    return "" if same else "Outdated: the project's settings have changed, so the checks start afresh."


KINDS = (
    Kind(
        "needs_approval",
        {
            "approve": Option("Approve and merge", "Approved", Role.APPROVER, "good"),
            "changes": Option("Request changes", "Changes requested", question="What should change?"),
            "ack": SEEN,
        },
        overtaken=_approval,
    ),
    Kind("circuit_breaker", RETRY_OR_KILL, "urgent", _breaker),
    Kind("setup_failed", {"retry": TRY_AGAIN, "send": SEND, "kill": KILL}, "urgent", _blocked),
    Kind(
        "run_checks",
        {
            "run": Option("Run the checks", "Allowed", tone="good"),
            "always": Option("Always in this session", "Always allowed"),
            "kill": KILL,
        },
        overtaken=_blocked,
    ),
    Kind("held_feedback", {"accept": replace(SEND, tone="good"), "ignore": IGNORE}, "urgent"),
    Kind("escalation", {"ack": DONE_WITH, "kill": KILL}, "urgent"),
)
