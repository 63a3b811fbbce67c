"""Answers for a session's changes."""

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.model.errors import Refused
from pinard_core.model.roles import Actor
from pinard_core.model.workspaces.diffs import Diff, DiffQuery


async def _diff(daemon: Daemon, query: DiffQuery, actor: Actor) -> Diff:
    session = daemon.store.session_named(query.session)
    if session.conducts:
        raise Refused(f"{session.id} is a conductor, and has no repository.")
    return await daemon.host.diff(session, daemon.vigne(session.vigne), query.part)


DUTY = Duty(queries={DiffQuery.verb: _diff})
