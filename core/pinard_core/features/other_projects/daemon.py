"""Checks the projects that a session is to read, and finds the commit to show of each."""

from collections.abc import Sequence

from pinard_core.daemon.context import Daemon
from pinard_core.host.other_projects import newest_commit
from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.names import pick
from pinard_core.model.sessions import Session
from pinard_core.plugins.protocols.scm import fresh_git_env
from pinard_core.worker.session.assignment import OtherProject

_MOST = 5


def with_projects(daemon: Daemon, session: Session, names: Sequence[str]) -> Session:
    """The draft, with those projects to read. It stays on this machine, which has their repositories."""
    others = tuple(dict.fromkeys(pick("project", name, daemon.config.vignes) for name in names))
    if session.vigne in others:
        raise UsageError(f"--with names another project to read. It works in {session.vigne} already.")
    if len(others) > _MOST:
        raise UsageError(f"--with takes at most {_MOST} projects.")
    if others and session.needs and (session.needs.labels or session.needs.afar):
        raise Refused("--with works only on Pinard's own machine, and this session needs a host.")
    return session.but(also_reads=others, needs=None, unplaced=False) if others else session


async def others_of(daemon: Daemon, session: Session) -> tuple[OtherProject, ...]:
    """Each project's default branch as it is now. One that has left the configuration is no longer shown."""
    found = []
    for name in filter(daemon.config.vignes.__contains__, session.also_reads):
        vigne, scm = daemon.vigne(name), daemon.forges.scm(name)
        there = session.but(vigne=name, target=vigne.default_branch, push_url=await scm.push_url())
        forge_env = await fresh_git_env(scm, there.push_url)
        commit = await newest_commit(there, vigne.path, daemon.vignoble.env, forge_env)
        found.append(OtherProject(name=name, repository=vigne.path, commit=commit))
    return tuple(found)
