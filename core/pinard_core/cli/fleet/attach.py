"""`pinard attach` and `pinard open`."""

import asyncio
import os
import shutil
from collections.abc import Mapping, Sequence

import click

from pinard_core.cli.call import following
from pinard_core.client.options import with_vignoble
from pinard_core.client.output import remark, say
from pinard_core.client.reading import read
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.loader import load
from pinard_core.host.local import LocalHost
from pinard_core.model.commands import Wake
from pinard_core.model.errors import Refused, Unavailable
from pinard_core.model.session_names import pick_session
from pinard_core.model.sessions import (
    REGISSEUR,
    Runtime,
    Session,
    State,
    conductor_name,
    workers_in,
)
from pinard_core.plugins import registry
from pinard_core.system.local_user import new_id, speaker

_WAKE_SECONDS = 60
# Each is a worker and an agent, and one command of the person's allowance.
_MOST_RESUMED = 8


@click.command()
@click.argument("session", default="")
@with_vignoble
def attach(vignoble: Vignoble, session: str) -> None:
    """Open a session's tmux pane, to watch and type. With no SESSION, open the conductors'.

    Ctrl-b then s switches to another, and Ctrl-b then d leaves them running.
    """
    _, argv = asyncio.run(pane_of(vignoble, session))
    os.execvp(argv[0], argv)


async def find(vignoble: Vignoble, part: str) -> tuple[Session, dict[str, Session]]:
    """The session that is meant, and all the live ones."""
    sessions = {session.id: session for session in (await read(vignoble, Session, ended_too=True)).records}
    live = {name: session for name, session in sessions.items() if not session.ended}
    return sessions[pick_session(part, live, sessions)] if part else _entrance(live), live


async def pane_of(vignoble: Vignoble, part: str) -> tuple[str, list[str]]:
    """The session's whole name, and the command that shows its pane."""
    session, live = await find(vignoble, part)
    if session.host:
        raise Refused(
            f"{session.id} is on the host {session.host}. Run `pinard host attach {session.id}` there, "
            "or open its terminal in the dashboard."
        )
    wanted = [session.id] if part else _conductors_at_work(live)
    if parked := [name for name in wanted if name in live and _is_parked_conductor(live[name])][
        :_MOST_RESUMED
    ]:
        remark(f"Resuming {', '.join(parked)}.")
        session = await _resume(vignoble, parked, session.id)
    return session.id, await LocalHost(vignoble).attach_command(session)


def _is_parked_conductor(session: Session) -> bool:
    return session.conducts and session.runtime is not Runtime.RUNNING and not session.ending


def _entrance(live: Mapping[str, Session]) -> Session:
    """The régisseur, or else a running maître, a worker that waits for a person, or the newest worker."""
    if REGISSEUR in live:
        return live[REGISSEUR]
    if not (running := [session for session in live.values() if session.runtime is Runtime.RUNNING]):
        raise Refused(
            "No agent is running, so there is no pane. Start one with `pinard spawn PROJECT TASK`, "
            "or put `conductors: {}` in vignes.yaml for a régisseur."
        )
    return max(running, key=lambda s: (s.conducts, not s.host, s.state is State.NEEDS_INPUT, s.created_at))


def _conductors_at_work(live: Mapping[str, Session]) -> list[str]:
    """A maître outlives its parcelle's workers, and then has nothing to show."""
    return [REGISSEUR, *sorted({conductor_name(worker.parcelle) for worker in workers_in(live).values()})]


async def _resume(vignoble: Vignoble, parked: Sequence[str], name: str) -> Session:
    """Returns the named session, once it runs. A parked conductor has no window; waking it starts no turn."""
    async with following(vignoble) as (client, view):
        for one in parked:
            await client.bus.command(client.principal, Wake(id=new_id(), speaker=speaker(), session=one))
        await view.catch_up()

        def settled() -> Session | None:
            session = view.current(Session, name)
            failed = session and session.runtime is Runtime.STOPPED and session.detail
            return session if session and (failed or session.runtime is Runtime.RUNNING) else None

        try:
            session = await view.until(settled, _WAKE_SECONDS)
        except TimeoutError:
            raise Unavailable(
                f"{name} has not started after {_WAKE_SECONDS} s. See `pinard status`."
            ) from None
    if session.runtime is not Runtime.RUNNING:
        raise Refused(f"{name} is not running. {session.detail}")
    return session


@click.command()
@click.argument("session", default="")
@with_vignoble
def open(vignoble: Vignoble, session: str) -> None:
    """Open a session's pane in a new tab of the terminal that `terminal` names in vignes.yaml."""
    config = load(vignoble)
    name, argv = asyncio.run(_shown(vignoble, session, config.terminal))
    asyncio.run(registry.load("terminal", config.terminal, config.plugins)(vignoble).open(name, argv))
    say(f"Opened {name} in {config.terminal}.")


async def _shown(vignoble: Vignoble, part: str, terminal: str) -> tuple[str, list[str]]:
    if terminal == "web":
        # It runs no program, and can show a parked session.
        session, _ = await find(vignoble, part)
        return session.id, []
    name, (program, *arguments) = await pane_of(vignoble, part)
    # The new tab's shell has variables of its own.
    sockets = [f"TMUX_TMPDIR={folder}"] if (folder := vignoble.env.get("TMUX_TMPDIR")) else []
    return name, ["env", *sockets, shutil.which(program) or program, *arguments]
