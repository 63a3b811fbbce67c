"""`pinard merges`."""

import asyncio

import click

from pinard_core.client.identity import carry_out
from pinard_core.client.options import json_option, with_vignoble
from pinard_core.client.output import remark, say, say_json
from pinard_core.client.reading import read
from pinard_core.config.vignoble import Vignoble
from pinard_core.features.merges.model.batches import (
    ApproveMerges,
    entry,
    files_of,
    listing_mark,
    said_of,
    waiting,
)
from pinard_core.model.asks import Ask
from pinard_core.system.local_user import new_id, speaker


@click.command()
@click.argument("mark", required=False)
@json_option
@with_vignoble
def merges(vignoble: Vignoble, mark: str | None, as_json: bool) -> None:
    """List the merge requests that wait for approval. With a listing's MARK, approve those that it showed."""
    if mark:
        say(asyncio.run(carry_out(vignoble, ApproveMerges(id=new_id(), speaker=speaker(), mark=mark))).text)
        return
    reading = asyncio.run(read(vignoble, Ask))
    if reading.outage:
        remark(reading.outage)
    found = waiting(reading.records)
    if as_json:
        say_json({"mark": listing_mark(found) if found else None, "merges": list(map(_entry, found))})
    elif found:
        say("\n".join(map(entry, found)))
        say(f"To approve these: pinard merges {listing_mark(found)}")
    else:
        say("No merge request waits for approval.")


def _entry(ask: Ask) -> dict[str, object]:
    return {
        "ask": ask.id,
        "session": ask.session,
        "commit": ask.about["commit"],
        "summary": said_of(ask),
        "files": files_of(ask),
    }
