"""The asks about a push that did not go through."""

from dataclasses import replace

from pinard_core.features.pushes.model.secrets import commits_of
from pinard_core.model.asks import (
    KILL,
    SEND,
    TRY_AGAIN,
    Ask,
    Kind,
    Option,
)
from pinard_core.model.names import digest
from pinard_core.model.sessions import Session


def _secret(ask: Ask, session: Session) -> str:
    if not session.work.leaks:
        return "No longer needed: no push is held now."
    return (
        ""
        if commits_of(session.work.leaks) == ask.about["commits"]
        else "Outdated: the commits have changed."
    )


def _push(ask: Ask, session: Session) -> str:
    if not session.work.push_error:
        return "No longer needed: the push is no longer failing."
    same = digest(session.work.push_error) == ask.about["error"] and not session.push_tries.pending
    return "" if same else "Outdated: the push was tried again."


KINDS = (
    Kind(
        "secret",
        {"send": replace(SEND, tone="good"), "push": Option("Push anyway", "Let through"), "kill": KILL},
        overtaken=_secret,
    ),
    Kind("push_failed", {"retry": TRY_AGAIN, "send": SEND, "kill": KILL}, overtaken=_push),
)
