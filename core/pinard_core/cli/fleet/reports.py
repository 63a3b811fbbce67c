"""`pinard audit`, `digest` and `cost`."""

import json

import click

from pinard_core.cli.call import Call
from pinard_core.client.output import say, table
from pinard_core.features.budgets.model import CostQuery, Costs, Spent, check_days, narrowed
from pinard_core.features.history.model.audit import Filter, cells, moment
from pinard_core.features.history.model.digest import Report, ShowDigest, report_text
from pinard_core.model.errors import UsageError
from pinard_core.model.record import utc_now
from pinard_core.store.disk import Disk
from pinard_core.system.local_user import speaker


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


async def digest(call: Call) -> None:
    report = await call.query(ShowDigest(speaker=speaker()), Report)
    call.show(report.model_dump(mode="json"), report_text(report))


async def cost(call: Call) -> None:
    request = call.request
    query = CostQuery(speaker=speaker(), days=check_days(request.days))
    costs = await call.query(narrowed(query, f"{request.grouping} by {request.by}"), Costs)
    by_scope = {scope: [*map(_spent_entry, rows)] for scope, rows in costs.rows.items()}
    call.show(
        {"days": costs.days, "total": _spent_entry(costs.total), "by": by_scope, "left_out": costs.left_out},
        _cost_text(costs),
    )


def _cost_text(costs: Costs) -> str:
    lines = [costs.title]
    for scope, rows in costs.rows.items():
        if rows:
            heading = (scope.upper(), "COST", "TOKENS")
            lines += ["", table([heading, *((row.name, row.cost, row.tokens) for row in rows)])]
        if more := costs.left_out[scope]:
            lines.append(f"And {more} more, which the total counts.")
    return "\n".join(lines)


def _spent_entry(spent: Spent) -> dict[str, object]:
    return spent.model_dump(exclude={"usage"}) | spent.usage.model_dump()
