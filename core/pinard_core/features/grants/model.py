"""What people have allowed for good or for a while. A grant is for one exact request, or for patterns."""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from pinard_core.features.grants.asks import Grantable, Patterns, Request
from pinard_core.model.asks import Ask
from pinard_core.model.commands import Command
from pinard_core.model.errors import Refused
from pinard_core.model.names import digest
from pinard_core.model.privacy import View, may_see
from pinard_core.model.record import ReadOnDemand, Stored
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Origin, Session
from pinard_core.model.text import clip

Scope = Literal["session", "parcelle", "vigne"]

TITLE_PREFIX = "The agent wants to "
_DETAIL_KEPT = 1000


class Terms(NamedTuple):
    scope: Scope
    # Zero is no expiry.
    seconds: float


class Grant(Stored):
    """Something that is allowed without asking. It has the id of the ask that it came from."""

    table = "grants"
    public = True
    collected = True

    scope: Scope = "session"
    # Where it was asked for. The scope says which of these it is limited to; the vigne always counts.
    session: str
    parcelle: str
    vigne: str
    key: str
    # Empty if the request cannot be compared with other sessions'.
    common_key: str = ""
    # For people: "run a command", and which.
    deed: str
    detail: str = ""
    # Such as `pytest *` or `tool:NAME`, as the worker offered them. With none, it is for the exact request.
    patterns: tuple[str, ...] = ()
    # The host that it opens, if it came from a `network` ask.
    host: str = ""
    by: str = ""
    created_at: datetime
    expires_at: datetime | None = None
    # Why it no longer holds.
    outcome: str = ""

    @property
    def ended(self) -> bool:
        return bool(self.outcome)

    @property
    def sessions_needed(self) -> list[str]:
        return [self.session]


class AllowCount(ReadOnDemand):
    """How one request has fared in one vigne."""

    table = "habits"

    first_session: str
    # Since it was last denied. One click for many sessions counts once.
    allowed: int = 0
    allowed_at: datetime | None = None
    rule_offered: bool = False


class ChangeGrant(Command):
    verb = "grants"

    action: Literal["revoke", "set"]
    grant: str
    # A scope and a time, for `set`.
    words: str = ""
    # Where it was typed, if in a chat.
    origin: Origin | None = None

    @property
    def named(self) -> str:
        return self.grant

    @property
    def gist(self) -> str:
        return f"{self.action} {self.words}"


def allow_count_id(vigne: str, common_key: str) -> str:
    return digest(f"{vigne} {common_key}")


def counted(count: AllowCount, *, allowed: bool, now: datetime) -> AllowCount:
    if not allowed:
        return count.but(allowed=0)
    return count.but(allowed=count.allowed + (count.allowed_at != now), allowed_at=now)


def asked_for(ask: Ask, session: Session, by: str, now: datetime) -> Grant:
    """The grant that the ask is for, in that session. An edit is granted by path, so it has no diff."""
    details = Grantable.of(ask)
    return Grant(
        id=ask.id,
        session=session.id,
        parcelle=session.parcelle,
        vigne=session.vigne,
        key=details.key,
        common_key=details.common_key,
        deed=details.deed or ask.title.removeprefix(TITLE_PREFIX),
        detail=clip("\n".join(part.text for part in ask.parts if part.style == "code"), _DETAIL_KEPT),
        host=details.host,
        by=by,
        created_at=now,
    )


def by_pattern(grant: Grant, patterns: tuple[str, ...]) -> Grant:
    """The grant of a request's patterns, in place of the request."""
    key = digest(repr(("patterns", patterns)))
    return grant.but(
        patterns=patterns,
        key=key,
        common_key=grant.common_key and key,
        deed="use a tool, whatever its arguments"
        if patterns[0].startswith("tool:")
        else "run any command like",
        detail="\n".join(patterns),
    )


def patterns_of(ask: Ask) -> tuple[str, ...]:
    return Patterns.of(ask).patterns


def on_terms(grant: Grant, terms: Terms, now: datetime) -> Grant:
    if terms.scope != "session" and not grant.common_key:
        raise Refused("That request cannot be compared with other sessions', so it is for its session only.")
    expires_at = now + timedelta(seconds=terms.seconds) if terms.seconds else None
    return grant.but(scope=terms.scope, expires_at=expires_at)


def lapse(grant: Grant, session: Session, now: datetime) -> str:
    """Why it no longer holds, given the session that it came from."""
    if grant.expires_at and grant.expires_at <= now:
        return "It expired."
    if grant.scope == "session" and grant.key not in session.grants:
        return "The session went to another agent, or began afresh."
    return "The session ended." if grant.scope == "session" and session.ended else ""


def hosts_in(grants: Iterable[Grant], vigne: str) -> list[str]:
    """The granted hosts. A vigne's set-up and checks reach them too, to install what an agent did."""
    return [grant.host for grant in grants if grant.host and grant.vigne == vigne]


def allowing(grants: Collection[Grant], session: Session, asked: Request, now: datetime) -> list[Grant]:
    """The grant for that exact request, or else those that between them have all its patterns."""
    key, common_key = asked.key, asked.common_key
    if exact := next((grant for grant in grants if covers(grant, session, key, common_key, now)), None):
        return [exact]
    holders = {
        pattern: grant
        for grant in grants
        for pattern in grant.patterns
        if covers(grant, session, grant.key, common_key and grant.common_key, now)
    }
    found = [holders.get(pattern) for pattern in asked.patterns]
    return list({grant.id: grant for grant in found if grant}.values()) if all(found) else []


def covers(grant: Grant, session: Session, key: str, common_key: str, now: datetime) -> bool:
    if grant.ended or (grant.expires_at and grant.expires_at <= now) or grant.vigne != session.vigne:
        return False
    if grant.scope == "session":
        return grant.session == session.id and grant.key == key and key in session.grants
    return grant.common_key == common_key and (grant.scope == "vigne" or grant.parcelle == session.parcelle)


def visible_grants(view: View, actor: Actor, at: Origin | None) -> list[Grant]:
    """All but those for one private session. A grant of a wider scope is everybody's business."""
    return [
        grant
        for grant in view.live(Grant).values()
        if grant.scope != "session" or may_see(view, actor, view.current(Session, grant.session), at)
    ]
