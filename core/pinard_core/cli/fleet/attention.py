"""`pinard next`, `snooze`, `assign` and `digest`."""

import asyncio

import click

from pinard_core.bus.view import View
from pinard_core.cli.fleet.asks import ask_entry, ask_text
from pinard_core.client.identity import carry_out, connect_as_user
from pinard_core.client.options import json_option, with_vignoble
from pinard_core.client.output import say, say_json
from pinard_core.client.public import PUBLIC
from pinard_core.config.vignoble import Vignoble
from pinard_core.features.attention.model import Assign, Entry, Snooze, nothing_for_you, queue, yours
from pinard_core.features.history.model.digest import Report, ShowDigest, report_text
from pinard_core.model.asks import Ask
from pinard_core.model.sessions import Session
from pinard_core.system.local_user import new_id, speaker


@click.command()
@click.option("--all", "whole", is_flag=True, help="Show all of your decisions, in order.")
@json_option
@with_vignoble
def next(vignoble: Vignoble, whole: bool, as_json: bool) -> None:
    """Show the decision of yours that unblocks most work."""
    entries = asyncio.run(_queue(vignoble))
    shown = yours(entries)[: None if whole else 1]
    if as_json:
        listed = [ask_entry(each.ask) | {"unblocks": each.unblocks, "why": each.why} for each in shown]
        say_json(listed if whole else listed[0] if listed else None)
    else:
        say("\n\n".join(f"{each.why}\n{ask_text(each.ask)}" for each in shown) or nothing_for_you(entries))


@click.command()
@click.argument("ask")
@click.argument("words", nargs=-1, metavar="[TIME]")
@with_vignoble
def snooze(vignoble: Vignoble, ask: str, words: tuple[str, ...]) -> None:
    """Put an ask off for an hour, or for a time such as 30m, 2h or 1d. `off` brings it back."""
    command = Snooze(id=new_id(), speaker=speaker(), ask=ask, text=" ".join(words))
    say(asyncio.run(carry_out(vignoble, command)).text)


@click.command()
@click.argument("ask")
@click.argument("words", nargs=-1, required=True, metavar="WHO")
@with_vignoble
def assign(vignoble: Vignoble, ask: str, words: tuple[str, ...]) -> None:
    """Hand an ask to one of the people who can decide it. `nobody` gives it back to all."""
    command = Assign(id=new_id(), speaker=speaker(), ask=ask, text=" ".join(words))
    say(asyncio.run(carry_out(vignoble, command)).text)


@click.command()
@json_option
@with_vignoble
def digest(vignoble: Vignoble, as_json: bool) -> None:
    """Say what merged, what waits, what failed and what it cost, in the last 24 hours."""
    report = asyncio.run(_report(vignoble))
    if as_json:
        say_json(report.model_dump(mode="json"))
    else:
        say(report_text(report))


async def _queue(vignoble: Vignoble) -> list[Entry]:
    async with connect_as_user(vignoble) as seat:
        view = await View.load(seat.bus, *PUBLIC)
        return queue(view.live(Ask).values(), view.live(Session), seat.actor(view.directory, speaker()))


async def _report(vignoble: Vignoble) -> Report:
    async with connect_as_user(vignoble) as seat:
        return await seat.bus.query(seat.principal, ShowDigest(speaker=speaker()), Report)
