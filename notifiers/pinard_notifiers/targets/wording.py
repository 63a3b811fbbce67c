"""An alert as plain text."""

import re

from pinard_core.model.notifications import Alert

_PING = re.compile(r"(?<![\w/])@(?=[\w&!])|<(?=[!@#]|at>|users/)")
_WORD_JOINER = "\u2060"


def heading(alert: Alert) -> str:
    return alert.title if alert.priority == "info" else f"[{alert.priority}] {alert.title}"


def body(alert: Alert) -> str:
    """Where it happened comes first, so that a cut never takes it. The link is left to the caller."""
    facts = (
        alert.session or alert.vigne or alert.vignoble,
        alert.ask and f"ask {alert.ask}",
        alert.people and f"for {', '.join(alert.people)}",
    )
    return lines(" · ".join(fact for fact in facts if fact), alert.text)


def lines(*texts: str) -> str:
    return "\n".join(filter(None, texts))


def unpinged(text: str) -> str:
    """With an invisible character in whatever a chat service might take for a mention."""
    return _PING.sub(rf"\g<0>{_WORD_JOINER}", text)
