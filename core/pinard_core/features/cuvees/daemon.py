"""A cuvée is a branch that gathers several sessions' work. The first session that targets it makes it."""

from pinard_core.daemon.context import Daemon
from pinard_core.features.cuvees import model as cuvees
from pinard_core.model.forge import Snapshot
from pinard_core.model.parcelles import CUVEE
from pinard_core.model.sessions import Session


async def ensure(daemon: Daemon, session: Session) -> None:
    if session.target.startswith(CUVEE) and not session.merge_request:
        start = daemon.vigne(session.vigne).default_branch
        await daemon.forges.scm(session.vigne).create_branch(session.target, start)


async def propose(daemon: Daemon, keeper: Session, cuvee: str) -> Snapshot:
    """The cuvée's open merge request to the default branch, made if there is none."""
    default_branch = daemon.vigne(keeper.vigne).default_branch
    proposal = cuvees.proposal(keeper, cuvee, default_branch, every_session(daemon))
    proposal = proposal.but(description=daemon.redact(proposal.description))
    seen = await daemon.forges.scm(keeper.vigne).open(proposal)
    cuvees.require_news(seen)
    return seen


def every_session(daemon: Daemon) -> list[Session]:
    ended = (daemon.store.get(Session, id) for id in daemon.store.ended_ids(Session))
    return [*daemon.store.live(Session).values(), *filter(None, ended)]
