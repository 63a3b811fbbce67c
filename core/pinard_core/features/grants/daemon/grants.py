"""Giving, using, changing and ending grants."""

from datetime import datetime

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import reconcile
from pinard_core.daemon.sight import StoreView
from pinard_core.features.asks.daemon.asks import answer_request
from pinard_core.features.grants import model as grants
from pinard_core.features.grants import views as grant_words
from pinard_core.features.grants.asks import PERMISSION, Request
from pinard_core.features.grants.model import ChangeGrant, Grant
from pinard_core.model.asks import Ask, Decision
from pinard_core.model.cards import Card
from pinard_core.model.chats import chats
from pinard_core.model.commands import Result
from pinard_core.model.errors import Refused
from pinard_core.model.privacy import require_sight
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Session
from pinard_core.model.text import headline
from pinard_core.store.change import Change


def give(change: Change, grant: Grant, surface: str) -> list[str]:
    """Save it, and allow the open requests that it covers. Returns their sessions."""
    _keep(change, grant)
    _audit(change, grant.by, surface, "granted", grant)
    settled = []
    for ask in change.live(Ask).values():
        if ask.policy.details is not Request:
            continue
        session, details = change.session(ask.session), Request.of(ask)
        if grant in (found := find(change, session, details)):
            decision = Decision(option="allow", by=grant.by, surface=surface, at=change.now)
            change.save(ask.but(decision=decision, outcome=f"Allowed by {grant.by}, with grant {grant.id}."))
            use(change, found, session, details.request, ask.parts[0].text if ask.parts else ask.title)
            settled.append(session.id)
    return settled


def find(change: Change, session: Session, asked: Request) -> list[Grant]:
    """The grants that allow that request."""
    return grants.allowing(change.live(Grant).values(), session, asked, change.now)


def use(change: Change, found: list[Grant], session: Session, request: str, asked: str) -> None:
    answer_request(change, session, request, allow=True)
    # A pattern does not say what was run.
    what = asked if found[0].patterns else found[0].detail or found[0].deed
    detail = f"{headline(what, 380)} (grant {', '.join(grant.id for grant in found)})"
    change.audit("pinard", "daemon", "always_allowed", session.id, detail)


def _offer_terms(daemon: Daemon, change: Change, ask: Ask) -> Card | None:
    """A card of other terms for whoever has just decided the ask, if that made a grant."""
    settings = daemon.config.grants
    if settings.enabled and (grant := change.live(Grant).get(ask.id)):
        return grant_words.offer_card(grant, ask.outcome, settings.expire_seconds)
    return None


async def _change(daemon: Daemon, change: Change, command: ChangeGrant, actor: Actor) -> Result:
    grant, surface = daemon.store.named(Grant, "grant", command.grant), actor.speaker.surface
    if grant.scope == "session" and grant.by != actor.name:
        # Only the bot can vouch for a place. A laptop could name any.
        at = command.origin if surface in chats() else None
        require_sight(StoreView(daemon), actor, change.session(grant.session), at)
    if why := grant.outcome or grants.lapse(grant, change.session(grant.session), change.now):
        raise Refused(f"Grant {grant.id} is over. {why}")
    if command.action == "revoke":
        _keep(change, grant.but(outcome=f"Revoked by {actor.name} ({surface})."))
        _audit(change, actor.name, surface, "grant_revoked", grant)
        return Result(text=f"Revoked grant {grant.id}, of {grant_words.where(grant)}.")
    terms = grant_words.parse_terms(command.words, grant.scope, daemon.config.grants.expire_seconds)
    grant = grants.on_terms(grant, terms, change.now).but(by=actor.name)
    settled = grant_words.settled(give(change, grant, surface))
    return Result(text=f"{grant_words.reach(grant)} {settled}".strip())


def _keep(change: Change, grant: Grant) -> None:
    """Save a grant. A session lists its own grants' keys, so that a handoff ends them by emptying that."""
    change.save(grant)
    session = change.session(grant.session)
    if not session.ended or grant.key in session.grants:
        own = (each for each in change.live(Grant).values() if each.scope == "session")
        held = any((each.session, each.key) == (session.id, grant.key) for each in own)
        others = tuple(key for key in session.grants if key != grant.key)
        change.save(session.but(grants=(*others, grant.key) if held else others))


def _audit(change: Change, who: str, surface: str, action: str, grant: Grant) -> None:
    detail = f"{grant_words.where(grant)}, {grant_words.until(grant)}: {grant.detail or grant.deed}"
    change.audit(who, surface, action, grant.id, headline(detail, 400))


def _end_lapsed(daemon: Daemon, change: Change) -> datetime | None:
    for grant in change.live(Grant).values():
        if why := grants.lapse(grant, change.session(grant.session), change.now):
            _keep(change, grant.but(outcome=why))
            _audit(change, "pinard", "daemon", "grant_ended", grant)
    return min(filter(None, (grant.expires_at for grant in change.live(Grant).values())), default=None)


DUTY = Duty(
    reconcile(_end_lapsed, lambda record: isinstance(record, Grant | Session)),
    {"grants": _change},
    reply_cards={PERMISSION.name: _offer_terms},
)
