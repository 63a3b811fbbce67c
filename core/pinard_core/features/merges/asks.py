"""The asks about a merge request, and when each is out of date."""

from dataclasses import replace

from pinard_core.features.asks.model.refused_hosts import RefusedHosts
from pinard_core.features.grants.asks import Grantable
from pinard_core.features.merges.model.batches import MERGE_CARD, MergeCard
from pinard_core.features.merges.model.merge_state import shown
from pinard_core.model.asks import (
    DONE_WITH,
    IGNORE,
    KILL,
    RETRY_OR_KILL,
    RETRY_SEND_OR_KILL,
    SEEN,
    SEND,
    Details,
    Json,
    Kind,
    Option,
)
from pinard_core.model.messages import InboxMessage
from pinard_core.model.roles import Role
from pinard_core.model.sessions import Session

_OVER = "No longer needed: the merge request is over, or was let go."
_NEWER = "Outdated: there is a newer commit."


def _card_outdated(card: MergeCard, session: Session) -> str:
    request = session.merge_request
    if not request or request.seen.head != card.commit:
        return _NEWER
    if request.seen.state != "open":
        return f"No longer needed: it was {request.seen.state}."
    if card.target != session.target:
        return f"Outdated: it now merges into {session.target}."
    if request.asked != card.commit:
        return "Outdated: it can no longer be merged as it is."
    if card.shown not in ("", shown(request)):
        return f"Outdated: {session.target} has moved and changed what would land, or a warning is new."
    return ""


NEEDS_APPROVAL = Kind(
    MERGE_CARD,
    {
        "approve": Option("Approve and merge", "Approved", Role.APPROVER, "good"),
        "changes": Option("Request changes", "Changes requested", question="What should change?"),
        "ack": replace(SEEN, label="Acknowledge, don't approve"),
    },
    # Evidence adds these to a card.
    occasional={
        "review": Option("Review", "", closes=False),
        "send": Option("Send to agent", "", closes=False),
        # It can let a merge go ahead with no click.
        "dismiss": Option("Dismiss", "", Role.APPROVER, closes=False),
    },
    details=MergeCard,
    overtaken=_card_outdated,
    shows_diff=True,
)


def _breaker_reset(_: Details, session: Session) -> str:
    tripped = session.merge_request and session.merge_request.tripped
    return "" if tripped else "No longer needed: the checks passed, or the merge request is over."


CIRCUIT_BREAKER = Kind("circuit_breaker", RETRY_OR_KILL, "urgent", overtaken=_breaker_reset)


class BlockedChecks(Details):
    commit: str
    pipeline: str


class FailedSetup(BlockedChecks, RefusedHosts):
    # What Send to the agent sends.
    message: str


class UnconfinedChecks(BlockedChecks, Grantable):
    pass


def _unblocked(checks: BlockedChecks, session: Session) -> str:
    request = session.merge_request
    if not request or request.untracked or request.seen.state != "open":
        return _OVER
    if request.seen.head != checks.commit:
        return _NEWER
    same = request.seen.pipeline.blocked and request.seen.pipeline.id == checks.pipeline
    return "" if same else "Outdated: the project's settings have changed, so the checks start afresh."


SETUP_FAILED = Kind("setup_failed", RETRY_SEND_OR_KILL, "urgent", FailedSetup, _unblocked)
RUN_CHECKS = Kind(
    "run_checks",
    {
        "run": Option("Run the checks", "Allowed", tone="good"),
        "always": Option("Always in this session", "Always allowed"),
        "kill": KILL,
    },
    details=UnconfinedChecks,
    overtaken=_unblocked,
    shows_diff=True,
)


class HeldFeedback(Details):
    event: str
    commit: str
    message: Json[InboxMessage]


def _feedback_outdated(held: HeldFeedback, session: Session) -> str:
    request = session.merge_request
    if not request or request.untracked or request.seen.state != "open":
        return _OVER
    current = request.seen.conflict and request.seen.head == held.commit
    outdated = held.event == "merge_conflict" and not current
    return "Outdated: the conflict is gone, or there is a newer commit." if outdated else ""


_ACCEPT_OR_IGNORE = {"accept": replace(SEND, tone="good"), "ignore": IGNORE}
HELD_FEEDBACK = Kind("held_feedback", _ACCEPT_OR_IGNORE, "urgent", HeldFeedback, _feedback_outdated)


class Escalation(Details):
    event: str


ESCALATION = Kind("escalation", {"ack": DONE_WITH, "kill": KILL}, "urgent", Escalation)
