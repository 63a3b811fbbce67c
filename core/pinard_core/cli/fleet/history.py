"""`pinard audit` and `pinard why`."""

import json

import click

from pinard_core.cli.call import Call
from pinard_core.client.output import say, table
from pinard_core.client.reading import read
from pinard_core.features.history.model.audit import Filter, cells, moment
from pinard_core.features.history.views import explain
from pinard_core.model.asks import Ask
from pinard_core.model.errors import UsageError
from pinard_core.model.record import utc_now
from pinard_core.model.sessions import Session, pick_session
from pinard_core.store.disk import Disk


async def audit(call: Call) -> None:
    request, log, now = call.request, Disk(call.vignoble.state).audit, utc_now()
    # A phrase in quotes stays whole.
    given = request.values | {"words": call.words if call.words[1:] else (request.words,)}
    times = {
        key: moment(typed, now) if (typed := request.values[key]) else None for key in ("since", "until")
    }
    if request.verify or request.anchor:
        if any(request.values[key] for key in Filter.model_fields):
            raise UsageError("--verify checks the whole log, and takes no filter.")
        verdict = log.verify(request.anchor.strip().lower())
        say(json.dumps(verdict.model_dump()) if request.json else verdict.text)
        raise click.exceptions.Exit(0 if verdict.ok else 1)
    found = Filter.model_validate(given | times).among(log.entries())
    if request.json:
        for entry in found:
            click.echo(json.dumps(entry.model_dump(mode="json")))
    else:
        heading = ("WHEN (UTC)", "WHO", "WHERE", "WHAT", "ON", "DETAIL")
        say(table([heading, *map(cells, found)]) if found else "No entry matches.")


async def why(call: Call) -> None:
    every = {one.id: one for one in await call.records(Session, ended_too=True)}
    live = {id: one for id, one in every.items() if not one.ended}
    chosen = every[pick_session(call.request.session, live, every.keys() - live.keys())]
    reasons = explain(chosen, (await read(call.vignoble, Ask)).records, live.values())
    call.show(
        {"id": chosen.id, "status": chosen.status, "reasons": [one._asdict() for one in reasons]},
        "\n\n".join((f"{chosen.id}: {chosen.title}", *("\n→ ".join(one) for one in reasons))),
    )
