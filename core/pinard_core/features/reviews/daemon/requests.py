"""Asking for a review: by the configuration, a button, a command or a mention."""

from pinard_core.config.schema import Config
from pinard_core.daemon.context import Daemon
from pinard_core.features.merges.daemon.cards import show_evidence
from pinard_core.features.merges.model.merge_state import ready
from pinard_core.features.reviews import views
from pinard_core.features.reviews.model import NAME, Review, ReviewRequest, open_request
from pinard_core.features.sessions.daemon import drafts
from pinard_core.model.asks import Ask
from pinard_core.model.commands import Result
from pinard_core.model.errors import Refused
from pinard_core.model.forge import Evidence, Snapshot
from pinard_core.model.names import digest, pick
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Origin, Session
from pinard_core.plugins.protocols.scm import overview
from pinard_core.store.change import Change

_ON_THE_CARD = "The merge card will show the verdict."


def first_evidence(config: Config, session: Session, seen: Snapshot) -> Evidence | None:
    if not ready(seen):
        return None
    request = session.merge_request
    # Or any commit at all would clear a serious finding.
    mending = request and request.seen.number == seen.number and request.sent.get(NAME)
    return (views.under_way if mending or config.vigne(session.vigne).review else views.unreviewed)(seen.head)


def request_review(
    change: Change,
    vigne: str,
    number: int,
    by: str,
    origin: Origin,
    id: str,
    agent: str = "",
    model: str = "",
) -> Review:
    """Save the wish for a review, unless one is under way."""
    same = [each for each in change.live(Review).values() if (each.vigne, each.number) == (vigne, number)]
    if known := change.get(Review, digest(id)) or next((r for r in same if r.verdict == "running"), None):
        return known
    owners = (s for s in change.live(Session).values() if s.vigne == vigne and open_request(s))
    # A session that only looks after a merge request did not write it.
    if author := next((s for s in owners if s.request.seen.number == number and not s.adopted), None):
        return begin(change, author, by, agent, model)
    review = Review(id=digest(id), vigne=vigne, number=number, by=by, origin=origin, agent=agent, model=model)
    change.save(review)
    return review


def begin(change: Change, author: Session, by: str, agent: str = "", model: str = "") -> Review:
    """Save the review of that session's head. Only Dismiss ends a commit's findings, so it keeps those."""
    seen = author.request.seen
    id = digest(f"{author.id} {seen.number} {seen.head}")
    review = Review(id=id, vigne=author.vigne, number=seen.number, by=by, origin=author.origin)
    if (earlier := change.get(Review, id)) and not earlier.dismissed:
        review = review.but(findings=earlier.findings, left_out=earlier.left_out)
    change.save(review := review.but(author=author.id, commit=seen.head, agent=agent, model=model))
    show_evidence(change, author.id, NAME, views.under_way(seen.head))
    return review


def clicked(change: Change, ask: Ask, actor: Actor) -> str:
    author = change.session(ask.session)
    # The card is redrawn a moment later, so it can take a second click.
    if not ((known := author.request.evidence_now.get(NAME)) and known.state == "running"):
        begin(change, author, actor.name)
    return f"A second agent is reviewing it. {_ON_THE_CARD}"


async def command(daemon: Daemon, change: Change, wish: ReviewRequest, actor: Actor) -> Result:
    vigne, number = pick("project", wish.vigne, daemon.config.vignes), wish.number
    if wish.agent or wish.model:
        await drafts.choose(daemon, vigne, wish.agent, wish.model)
    check_open(await drafts.with_deadline(overview(daemon.forges.scm(vigne), number), f"read !{number}"))
    review = request_review(change, vigne, number, actor.name, wish.origin, wish.id, wish.agent, wish.model)
    then = _ON_THE_CARD if review.author else "You will be asked before anything is posted there."
    return Result(text=f"Reviewing !{number} of {vigne}. {then}")


def check_open(seen: Snapshot) -> Snapshot:
    if seen.state != "open":
        raise Refused(f"!{seen.number} is {seen.state}, so there is nothing to review.")
    return seen
