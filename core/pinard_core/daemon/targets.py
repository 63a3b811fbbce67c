"""A cuvée is a branch that gathers several sessions' work. The first session that targets it makes it."""

from pinard_core.daemon.context import Daemon
from pinard_core.model.sessions import Session


async def ensure(daemon: Daemon, session: Session) -> None:
    if session.target.startswith("cuvee/") and not session.merge_request:
        start = daemon.vigne(session.vigne).default_branch
        await daemon.forges.scm(session.vigne).create_branch(session.target, start)
