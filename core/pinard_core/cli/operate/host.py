"""`pinard host`: making a machine a host, and running it."""

import asyncio
import os
import re
from functools import partial
from pathlib import Path

import click

from pinard_core.bus import joining
from pinard_core.bus.auth.access import Code
from pinard_core.cli.operate.enrolment import minutes_option, print_code
from pinard_core.client.options import text_of, with_vignoble
from pinard_core.client.output import remark, say
from pinard_core.config.vignoble import CONFIG_FILE, Vignoble
from pinard_core.features.remote.model import InviteHost
from pinard_core.host import membership
from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.names import check_name
from pinard_core.model.remote.hosts import MOST_NAMES, MOST_SLOTS, Capacity
from pinard_core.system.service import serve

_folder_option = click.option(
    "--folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where the host keeps its key, clones and workspaces. By default under ~/.local/share/pinard/hosts.",
)


@click.group()
def host() -> None:
    """Run agents on another machine: invite it on the server, then join and run there."""


@host.command()
@click.argument("name")
@minutes_option
@with_vignoble
def invite(vignoble: Vignoble, name: str, minutes: int) -> None:
    """On the server: print a one-time code by which a machine joins as the host NAME."""
    print_code(vignoble, minutes, "host", partial(InviteHost, host=name))


@host.command()
@click.argument("words", nargs=-1, required=True, metavar="CODE")
@click.option(
    "--slots", type=click.IntRange(1, MOST_SLOTS), default=4, show_default=True, help="Agents at once."
)
@click.option("--label", "labels", multiple=True, metavar="NAME", help="For a vigne's `runs_on`.")
@click.option("--agent", "agents", multiple=True, metavar="NAME", help="By default, all that are installed.")
@_folder_option
def join(
    words: tuple[str, ...], slots: int, labels: tuple[str, ...], agents: tuple[str, ...], folder: Path | None
) -> None:
    """Join from this machine, with the code from `pinard host invite`. `-` reads standard input."""
    code = Code.read(text_of(words))
    if code.kind != "host":
        raise UsageError("That code is for a laptop. Use `pinard desktop join CODE`.")
    capacity = Capacity(slots=slots, labels=_labels(labels), agents=_names("agent", agents))
    home = Vignoble((folder or Vignoble.on_host(code.vignoble).root).resolve())
    if (home.root / CONFIG_FILE).exists():
        raise Refused(f"{home.root} is a vignoble's own folder. Name another with --folder.")
    if (earlier := membership.load(home)) and (other := earlier.credential.access.where) != code.access.where:
        remark(f"This folder had joined {earlier.vignoble} at {other}. The new code takes its place.")
    home.root.mkdir(mode=0o700, parents=True, exist_ok=True)
    credential = asyncio.run(joining.redeem(code))
    membership.save(
        home, membership.Membership(vignoble=code.vignoble, credential=credential, capacity=capacity)
    )
    say(f"Joined {code.vignoble} at {credential.access.where} as the host {credential.holder.name}.")
    remark(f"Start it with: pinard host run{f' --folder {home.root}' if folder else ''}")


@host.command()
@click.option("--slots", type=click.IntRange(1, MOST_SLOTS), help="In place of those given to join.")
@click.option("--label", "labels", multiple=True, metavar="NAME", help="In place of those given to join.")
@click.option("--agent", "agents", multiple=True, metavar="NAME", help="In place of those given to join.")
@_folder_option
def run(slots: int | None, labels: tuple[str, ...], agents: tuple[str, ...], folder: Path | None) -> None:
    """Serve as a host until stopped. Workers go on without it."""
    from pinard_core.host import process

    home = membership.find(folder)
    joined = membership.load(home)
    assert joined, "it was found by its file"
    offered = joined.capacity
    capacity = offered.but(
        slots=slots or offered.slots,
        labels=_labels(labels) or offered.labels,
        agents=_names("agent", agents) or offered.agents,
    )
    serve(process.run(home, joined.but(capacity=capacity)))


@host.command()
@click.argument("session")
@_folder_option
def attach(session: str, folder: Path | None) -> None:
    """On a host: open the tmux pane of one of its sessions."""
    from pinard_core.host.hosted_sessions import saved_sessions
    from pinard_core.host.local import LocalHost
    from pinard_core.model.session_names import pick_session

    home = membership.find(folder)
    held = {name: each.session for name, each in saved_sessions(home).items()}
    argv = asyncio.run(LocalHost(home).attach_command(held[pick_session(session, held, {})]))
    os.execvp(argv[0], argv)


def _labels(given: tuple[str, ...]) -> tuple[str, ...]:
    return _names("label", tuple(map(str.lower, given)))


def _names(what: str, given: tuple[str, ...]) -> tuple[str, ...]:
    """An option may be repeated, or list several."""
    names = dict.fromkeys(check_name(what, name) for name in re.findall(r"[^,\s]+", " ".join(given)))
    if len(names) > MOST_NAMES:
        raise UsageError(f"A host has at most {MOST_NAMES} {what}s.")
    return tuple(names)
