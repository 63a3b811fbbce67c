"""`up`, `down` and `logs`."""

import asyncio
import itertools
import os
from pathlib import Path

import click

from pinard_core.client.options import with_vignoble
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import PinardError
from pinard_core.model.names import containing, pick_by_part
from pinard_core.system import starting


@click.command()
@with_vignoble
def up(vignoble: Vignoble) -> None:
    """Run the bus, the daemon and the bot, in the foreground.

    Ctrl-C or SIGTERM stops them, and leaves the workers running.
    """
    with starting.quickly():
        from pinard_core.supervisor.process import supervise

    supervise(vignoble, click.echo)


@click.command()
@with_vignoble
def down(vignoble: Vignoble) -> None:
    """Stop everything, workers included. `pinard up` resumes their sessions."""
    from pinard_core.supervisor import stopping

    asyncio.run(stopping.down(vignoble))
    click.echo("Pinard is down.")


@click.command()
@click.argument("name", metavar="[COMPONENT|SESSION]", required=False)
@click.option("-f", "--follow", is_flag=True, help="Keep printing new lines.")
@click.option(
    "-n", "--lines", type=click.IntRange(min=0), default=50, show_default=True, help="Lines to show."
)
@click.option("--session", default="", help="Only lines about this session, its worker's included.")
@click.option("--command", default="", help="Only lines about the command or message with this id.")
@with_vignoble
def logs(vignoble: Vignoble, name: str | None, follow: bool, lines: int, session: str, command: str) -> None:
    """Show the end of a log: up, bus, daemon, bot or a session's. By default, every component's."""
    from pinard_core.supervisor.output import component_logs

    components = component_logs(vignoble)
    if not components:
        raise PinardError("There are no logs yet. `pinard up` writes them.")
    files = [*components.values()]
    if name:
        files = [components.get(name.lower()) or _session_log(vignoble, name, components)]
    if session or command:
        from pinard_core.cli.operate import log_search

        session = session and _session_named(vignoble, session)
        if not name:
            workers = vignoble.state / "workers"
            files += [workers / session / "worker.log"] if session else workers.glob("*/worker.log")
        wanted = log_search.mentioning([each for each in (session, command) if each])
        past = log_search.past(files, wanted)[-lines:] if lines else []
        for line in itertools.chain(past, log_search.coming(files, wanted) if follow else ()):
            click.echo(line)
        return
    # -F follows a log across its rotations.
    os.execvp("tail", ["tail", "-n", str(lines), *(["-F"] if follow else []), *map(str, files)])


def _session_named(vignoble: Vignoble, part: str) -> str:
    from pinard_core.client.records import open_store

    return open_store(vignoble).session_named(part).id


def _session_log(vignoble: Vignoble, part: str, components: dict[str, Path]) -> Path:
    from pinard_core.client.records import saved_records
    from pinard_core.model.session_names import sessions_matching
    from pinard_core.model.sessions import Session

    files = components | {file.parent.name: file for file in vignoble.state.glob("workers/*/worker.log")}
    live = {session.id: session for session in saved_records(vignoble, Session, ended=False)}
    if not containing(part, [*files, *live]) and sessions_matching(part, live):
        part = _session_named(vignoble, part)
    name = pick_by_part("log of a component or session named", part, [*components, *live], files)
    if name in live and (host := live[name].host):
        raise PinardError(f"Its log is on the host {host}, in that host's folder: .state/workers/{name}.")
    if name not in files:
        raise PinardError(f"{name} has no log yet: its worker has not started.")
    return files[name]
