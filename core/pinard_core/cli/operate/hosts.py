"""`pinard hosts`: the vignoble's list of them."""

import asyncio

import click

from pinard_core.client.identity import carry_out
from pinard_core.client.options import json_option, with_vignoble
from pinard_core.client.output import remark, say, say_json, table
from pinard_core.client.reading import read
from pinard_core.config.vignoble import Vignoble
from pinard_core.features.remote.model import NONE_JOINED, DrainHost, RemoveHost, ResumeHost, listing
from pinard_core.model.errors import UsageError
from pinard_core.model.remote.hosts import Machine
from pinard_core.model.sessions import Session
from pinard_core.system.local_user import new_id, speaker


@click.command()
@click.argument("action", type=click.Choice(["list", "drain", "resume", "remove"], False), default="list")
@click.argument("name", default="")
@click.option("--force", is_flag=True, help="Remove a host that still has sessions, and fence them.")
@json_option
@with_vignoble
def hosts(vignoble: Vignoble, action: str, name: str, force: bool, as_json: bool) -> None:
    """List the hosts. Or, with a NAME: drain one, so that it takes no new session; resume it; remove it."""
    if action == "list":
        _list(vignoble, as_json=as_json)
        return
    if not name:
        raise UsageError(f"Name the host: pinard hosts {action} NAME.")
    kind = {"drain": DrainHost, "resume": ResumeHost, "remove": RemoveHost}[action]
    command = kind.model_validate({"id": new_id(), "speaker": speaker(), "host": name, "force": force})
    say(asyncio.run(carry_out(vignoble, command)).text)


def _list(vignoble: Vignoble, *, as_json: bool) -> None:
    machines, sessions = asyncio.run(read(vignoble, Machine)), asyncio.run(read(vignoble, Session)).records
    if machines.outage:
        remark(machines.outage)
    if as_json:
        say_json({"hosts": [_entry(machine, sessions) for machine in machines.records]})
    else:
        rows = listing(machines.records, sessions)
        say(table(rows) if rows else NONE_JOINED)


def _entry(machine: Machine, sessions: list[Session]) -> dict[str, object]:
    return {
        "name": machine.id,
        "status": machine.status,
        "draining": machine.draining,
        "since": machine.since.isoformat(),
        **machine.capacity.model_dump(exclude={"workspaces", "apart"}),
        "sessions": [session.id for session in sessions if session.host == machine.id],
    }
