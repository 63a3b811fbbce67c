"""`pinard audit` and `pinard why`."""

import asyncio
import json
from typing import Any

import click

from pinard_core.client.options import json_option, with_vignoble
from pinard_core.client.output import remark, say, say_json, table
from pinard_core.client.reading import read
from pinard_core.config.vignoble import Vignoble
from pinard_core.features.history.model.audit import Filter, cells, moment
from pinard_core.features.history.views import explain
from pinard_core.model.asks import Ask
from pinard_core.model.errors import UsageError
from pinard_core.model.record import utc_now
from pinard_core.model.sessions import Session, pick_session
from pinard_core.store.disk import Disk


@click.command()
@click.argument("words", nargs=-1)
@click.option("--who", default="", metavar="NAME", help="A person, or a conductor.")
@click.option("--action", default="", metavar="VERB", help="Such as spawn or decide.")
@click.option("--target", "--session", default="", metavar="PART", help="Any part of what was acted on.")
@click.option("--surface", default="", metavar="NAME", help="Such as slack, discord, web or cli.")
@click.option("--since", metavar="TIME", help="Such as 2h, 3d, today or 2030-01-07T09:30, in UTC.")
@click.option("--until", metavar="TIME", help="Only what came before this.")
@click.option("--refused", is_flag=True, help="Only refusals.")
@click.option("-n", "--limit", type=click.IntRange(1, 10**9), metavar="N", help="Only the latest N.")
@click.option("--verify", is_flag=True, help="Check the whole log's chain. A break exits with 1.")
@click.option("--anchor", default="", metavar="HASH", help="Verify, and require a hash that you noted.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, one entry a line.")
@with_vignoble
def audit(vignoble: Vignoble, verify: bool, anchor: str, as_json: bool, **given: Any) -> None:
    """Show who did what, where and when: the entries with all the WORDS. Pinard need not be running."""
    log = Disk(vignoble.state).audit
    if verify or anchor:
        if any(given.values()):
            raise UsageError("--verify checks the whole log, and takes no filter.")
        verdict = log.verify(anchor.strip().lower())
        say(json.dumps(verdict.model_dump()) if as_json else verdict.text)
        raise click.exceptions.Exit(0 if verdict.ok else 1)
    times = {key: moment(given[key], utc_now()) for key in ("since", "until") if given[key] is not None}
    found = Filter.model_validate(given | times).among(log.entries())
    if as_json:
        for entry in found:
            click.echo(json.dumps(entry.model_dump(mode="json")))
    else:
        heading = ("WHEN (UTC)", "WHO", "WHERE", "WHAT", "ON", "DETAIL")
        say(table([heading, *map(cells, found)]) if found else "No entry matches.")


@click.command()
@click.argument("session")
@json_option
@with_vignoble
def why(vignoble: Vignoble, session: str, as_json: bool) -> None:
    """Say what a session is waiting for, and what would move it."""
    reading = asyncio.run(read(vignoble, Session, ended_too=True))
    if reading.outage:
        remark(reading.outage)
    every = {one.id: one for one in reading.records}
    live = {id: one for id, one in every.items() if not one.ended}
    chosen = every[pick_session(session, live, every.keys() - live.keys())]
    reasons = explain(chosen, asyncio.run(read(vignoble, Ask)).records, live.values())
    if as_json:
        say_json({"id": chosen.id, "status": chosen.status, "reasons": [one._asdict() for one in reasons]})
    else:
        say("\n\n".join((f"{chosen.id}: {chosen.title}", *("\n→ ".join(one) for one in reasons))))
