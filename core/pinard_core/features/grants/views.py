"""Grants as people type and read them."""

from collections.abc import Sequence
from datetime import UTC, timedelta

from pinard_core.config.durations import duration, span
from pinard_core.features.grants.model import ChangeGrant, Grant, Scope, Terms
from pinard_core.model.cards import Button, Card, Part
from pinard_core.model.errors import UsageError
from pinard_core.model.names import pick
from pinard_core.model.roles import Speaker
from pinard_core.model.text import clip, headline, plural

_SCOPES: dict[str, Scope] = {
    "session": "session",
    "parcelle": "parcelle",
    "workstream": "parcelle",
    "vigne": "vigne",
    "project": "vigne",
}
_WRAPPING = "\"'`“”‘’.,"
_FILLERS = ("for", "in", "this", "the")
_FOR_GOOD = ("forever", "never", "until revoked")
_LONGEST = 365 * 86400
_HOUR = 3600
_MOST_SHOWN = 10


def parse_terms(text: str, scope: Scope, usual_seconds: float) -> Terms:
    """Read a scope and a time, in either order. Each may be left out."""
    typed = (word.strip(_WRAPPING) for word in text.lower().split())
    words = [word for word in typed if word not in ("", *_FILLERS)]
    scopes = {_SCOPES[word] for word in words if word in _SCOPES}
    time = " ".join(word for word in words if word not in _SCOPES)
    if len(scopes) > 1:
        raise UsageError("Give one scope: session, workstream or project.")
    scope = scopes.pop() if scopes else scope
    if time in ("", *_FOR_GOOD):
        return Terms(scope, 0 if time or scope == "session" else usual_seconds)
    try:
        seconds = duration(time).total_seconds()
    except UsageError:
        raise UsageError(
            f"I did not understand '{clip(text.strip(), 60)}'. Give a scope (session, workstream or "
            "project), a time (30m, 8h, 7d or forever), or both."
        ) from None
    if not 1 <= seconds <= _LONGEST:
        raise UsageError("A grant lasts from a second to a year. For no expiry, say forever.")
    return Terms(scope, seconds)


def parse_change(text: str, id: str, speaker: Speaker) -> ChangeGrant:
    """Read the words that follow `grants`."""
    action, grant, words = (*(word.strip(_WRAPPING) for word in text.split(maxsplit=2)), "", "", "")[:3]
    revokes = pick("action", action, ("revoke", "set")) == "revoke"
    if not grant or revokes == bool(words):
        raise UsageError("Type: grants revoke ID, or grants set ID SCOPE [TIME]")
    return ChangeGrant(
        id=id, speaker=speaker, action="revoke" if revokes else "set", grant=grant, words=words
    )


def lasting(seconds: float) -> str:
    if not seconds:
        return "until revoked"
    return "for 1 hour" if seconds == _HOUR else f"for {span(timedelta(seconds=seconds))}"


def where(grant: Grant) -> str:
    return {
        "session": f"session {grant.session}",
        "parcelle": f"workstream {grant.parcelle} of {grant.vigne}",
        "vigne": f"project {grant.vigne}",
    }[grant.scope]


def until(grant: Grant) -> str:
    if grant.expires_at:
        return f"until {grant.expires_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
    return "until it ends" if grant.scope == "session" else "until revoked"


def reach(grant: Grant) -> str:
    covering = f", for {', '.join(grant.patterns)}," if grant.patterns else ""
    return f"Grant {grant.id}{covering} holds in {where(grant)}, {until(grant)}."


def line(grant: Grant) -> str:
    return " · ".join(filter(None, (grant.id, where(grant), until(grant), grant.by and f"by {grant.by}")))


def what(grant: Grant) -> str:
    return f"{grant.deed}: {grant.detail}" if grant.detail else grant.deed


def settled(sessions: Sequence[str]) -> str:
    return f"It also allowed what was waiting in {', '.join(sessions)}." if sessions else ""


def offer_card(grant: Grant, said: str, usual_seconds: float) -> Card:
    """The answer to Always allow. Each button is a scope and a time together, so one click is enough."""
    places = {"parcelle": f"Workstream {grant.parcelle}"} if grant.parcelle != grant.vigne else {}
    places["vigne"] = f"All of {grant.vigne}"
    offers = [("session", "This session", _HOUR)] + [
        (scope, place, seconds)
        for scope, place in places.items()
        for seconds in dict.fromkeys((_HOUR, int(usual_seconds), 0))
        if grant.common_key
    ]
    buttons = (
        Button(
            label=f"{place} {lasting(seconds)}",
            action=f"grants:{grant.id}:{scope}-{_typed(seconds)}",
        )
        for scope, place, seconds in offers
    )
    text = said if grant.id in said else f"{said} {reach(grant)}"
    return Card(parts=(Part(text=text),), buttons=(*buttons, _revoke(grant)))


def list_card(grants: Sequence[Grant]) -> Card:
    shown = sorted(grants, key=lambda grant: grant.created_at, reverse=True)[:_MOST_SHOWN]
    if not shown:
        return Card(parts=(Part(text="Nothing is always allowed."),))
    lines = (f"{line(grant)}\n  {headline(' ⏎ '.join(what(grant).splitlines()), 120)}" for grant in shown)
    more = len(grants) - len(shown)
    return Card(
        title=plural(len(grants), "grant"),
        parts=(Part(style="code", text="\n".join(lines)),),
        buttons=tuple(map(_revoke, shown)),
        footer=f"And {more} older, which `pinard grants` lists." if more else "",
    )


def _typed(seconds: int) -> str:
    hours, rest = divmod(seconds, _HOUR)
    return f"{hours}h{rest}s" if seconds else "forever"


def _revoke(grant: Grant) -> Button:
    return Button(label=f"Revoke {grant.id}", action=f"grants:{grant.id}:revoke", tone="bad")
