"""Finds the name and address under which a session's commits credit whoever asked."""

import asyncio
import contextlib
import logging

from pinard_core.daemon.context import Daemon
from pinard_core.host.previews import Previews
from pinard_core.model.errors import PinardError
from pinard_core.model.forge import Author
from pinard_core.model.sessions import Session
from pinard_core.plugins.protocols.scm import Crediting

log = logging.getLogger(__name__)

# The session's start waits for the forge.
_LOOKUP_SECONDS = 5


async def author_of(daemon: Daemon, session: Session) -> Author | None:
    """None if no address of theirs is known, so that git's own identity stays."""
    person, vigne = daemon.config.people.get(session.started_by), daemon.vigne(session.vigne)
    if not person or session.reads_only:
        return None
    if person.email:
        return Author(name=await _name(daemon, session, person.email), email=person.email)
    if not (account := person.accounts.get(vigne.scm)):
        return None
    try:
        async with asyncio.timeout(_LOOKUP_SECONDS):
            scm = daemon.forges.scm(session.vigne)
            return await scm.author(account) if isinstance(scm, Crediting) else None
    except (PinardError, TimeoutError) as error:
        log.warning("The forge gave no address for %s. %s", account, error)
        return session.author


async def _name(daemon: Daemon, session: Session, email: str) -> str:
    """Their name under `people`, unless the project's git has that address, and so their full name."""
    git = Previews(session, daemon.vigne(session.vigne).path, daemon.vignoble.env, {}).git
    with contextlib.suppress(PinardError):
        name, _, rest = (await git("var", "GIT_AUTHOR_IDENT")).partition(" <")
        if rest.lower().startswith(f"{email.lower()}>"):
            return name
    return session.started_by
