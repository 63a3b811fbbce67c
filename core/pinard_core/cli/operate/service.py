"""`pinard service install` and `uninstall`."""

import asyncio
import os
import re
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path

import click
import filelock

from pinard_core.app.service import files
from pinard_core.app.service.files import Service
from pinard_core.app.service.managers import Manager, comes_true, manager_of
from pinard_core.client.options import named_folder, vignoble_option
from pinard_core.client.output import remark, say
from pinard_core.config.env_file import read_variables
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.loader import load
from pinard_core.host import membership
from pinard_core.model.errors import PinardError, Refused, UsageError
from pinard_core.sandbox.environment import CERTIFICATES, holds_servers_secrets
from pinard_core.supervisor import pids, stopping
from pinard_core.system.files import write_through

_START_SECONDS = 20
# What agents and git need to sign in, or to get out of the network.
_NEEDED = re.compile(r"\w+_(API_KEY|AUTH_TOKEN|OAUTH_TOKEN|BASE_URL)|(?i:https?_proxy)")


def _which(verb: Callable[..., None]) -> Callable[..., None]:
    host = click.option("--host", is_flag=True, help="For `pinard host run`, on a machine that has joined.")
    folder = click.option(
        "--folder",
        type=click.Path(file_okay=False, path_type=Path),
        help="The host's, if it is not the usual.",
    )
    return host(folder(vignoble_option(verb)))


@click.group()
def service() -> None:
    """Have systemd or launchd run Pinard for this user, and start it again if it dies."""


@service.command()
@_which
def install(host: bool, folder: Path | None, vignoble: Path | None) -> None:
    """Write the service's file, with this Python and this PATH, and start it.

    Run it again after either has changed. Workers carry on.
    """
    wanted = _find(host, folder, vignoble)
    home, manager = Vignoble(wanted.folder), manager_of(wanted)
    if wanted.role == "server":
        load(home)
    manager.check()
    env = files.environment(os.environ, sysconfig.get_path("scripts"))
    text = manager.text(sys.executable, env)
    if manager.file.exists() and manager.file.read_bytes() == text and manager.is_running():
        manager.start()
        say(f"{manager.file} is up to date, and running.")
    else:
        manager.stop()
        _make_way(wanted)
        write_through(manager.file, text, 0o644)
        say(f"Wrote {manager.file}.")
        manager.start()
        say(_outcome(wanted, manager))
    if missing := _only_in_this_terminal(home, server=wanted.role == "server"):
        remark(
            f"The service does not get these variables of your terminal: {', '.join(missing)}. "
            f"Put those that it needs in {home.env_file}, and restart it."
        )
    if advice := manager.advice():
        remark(advice)


@service.command()
@_which
def uninstall(host: bool, folder: Path | None, vignoble: Path | None) -> None:
    """Stop the service, and remove its file. Workers carry on, and no data is removed."""
    wanted = _find(host, folder, vignoble)
    manager = manager_of(wanted)
    if not manager.file.exists():
        say(f"No service is installed for {wanted.folder}.")
        return
    manager.remove()
    rest = " `pinard down` stops them too." if wanted.role == "server" else ""
    say(f"Stopped it, and removed {manager.file}. Workers carry on.{rest}")


def _find(host: bool, folder: Path | None, vignoble: Path | None) -> Service:
    if host or folder:
        if vignoble:
            raise UsageError("--vignoble is for a server. Name a host's folder with --folder.")
        return Service("host", membership.find(folder).root)
    found = Vignoble.find(named_folder(vignoble))
    if found.joined:
        raise found.needs_the_server("`pinard service`")
    return Service("server", found.root)


def _make_way(wanted: Service) -> None:
    """Stop one that was started some other way, beside which the service could only fail."""
    if wanted.role == "server":
        asyncio.run(stopping.down(Vignoble(wanted.folder), workers=False))
    elif _is_up(wanted):
        raise Refused("`pinard host run` is running here. Stop it, and try again. Its workers carry on.")


def _is_up(wanted: Service) -> bool:
    home = Vignoble(wanted.folder)
    if wanted.role == "server":
        return {pids.UP, "daemon"} <= pids.running(home).keys()
    if not (lock := home.state / "host.lock").exists():
        return False
    try:
        with filelock.FileLock(lock, blocking=False):
            return False
    except filelock.Timeout:
        return True


def _outcome(wanted: Service, manager: Manager) -> str:
    if comes_true(lambda: _is_up(wanted), _START_SECONDS):
        return f"The service is running. Its output: {manager.show_log}"
    if manager.is_running():
        return f"The service has started, and Pinard is not up yet. See: {manager.show_log}"
    raise PinardError(f"The service did not stay up. See: {manager.show_log}")


def _only_in_this_terminal(home: Vignoble, *, server: bool) -> list[str]:
    """List the variables that the service may need and would lack. A host must not have the server's."""
    saved = read_variables(home.env_file) if home.env_file.is_file() else {}
    return sorted(
        name
        for name in os.environ.keys() - saved.keys()
        if (server if holds_servers_secrets({name: ""}) else name in CERTIFICATES or _NEEDED.fullmatch(name))
    )
