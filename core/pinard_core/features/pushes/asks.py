"""The asks about a push that did not go through."""

from dataclasses import replace

from pinard_core.features.pushes.model import commits_of
from pinard_core.model.asks import KILL, RETRY_SEND_OR_KILL, SEND, Details, Kind, Option, Words
from pinard_core.model.names import digest
from pinard_core.model.sessions import Session


class HeldCommits(Details):
    commits: str


def _secret_outdated(held: HeldCommits, session: Session) -> str:
    if not session.work.leaks:
        return "No longer needed: no push is held now."
    return "" if commits_of(session.work.leaks) == held.commits else "Outdated: the commits have changed."


SECRET = Kind(
    "secret",
    {"send": replace(SEND, tone="good"), "push": Option("Push anyway", "Let through"), "kill": KILL},
    details=HeldCommits,
    overtaken=_secret_outdated,
)


class FailedPush(Details):
    # A digest of git's words.
    error: str
    # Someone else's commits, which Push anyway removes.
    dropped: Words


def _failure_outdated(push: FailedPush, session: Session) -> str:
    if not session.work.push_error:
        return "No longer needed: the push is no longer failing."
    same = digest(session.work.push_error) == push.error and not session.push_tries.pending
    return "" if same else "Outdated: the push was tried again."


PUSH_FAILED = Kind("push_failed", RETRY_SEND_OR_KILL, details=FailedPush, overtaken=_failure_outdated)
