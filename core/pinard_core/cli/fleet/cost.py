"""`pinard cost`."""

import asyncio

import click

from pinard_core.client.identity import connect_as_user
from pinard_core.client.options import json_option, with_vignoble
from pinard_core.client.output import say, say_json, table
from pinard_core.config.vignoble import Vignoble
from pinard_core.features.budgets.model import CostQuery, Costs, Spent, check_days, narrowed
from pinard_core.system.local_user import speaker


@click.command()
@click.argument("words", nargs=-1, metavar="[GROUPING]")
@click.option("--by", default="", metavar="GROUPING", help="Only by session, project, person or day.")
@click.option("--days", default=7, show_default=True, help="How many days, today included.")
@json_option
@with_vignoble
def cost(vignoble: Vignoble, words: tuple[str, ...], by: str, days: int, as_json: bool) -> None:
    """Show tokens and cost, as the agents report them. What an agent does not report is unknown."""
    query = narrowed(CostQuery(speaker=speaker(), days=check_days(days)), " ".join((*words, "by", by)))
    costs = asyncio.run(_ask(vignoble, query))
    if as_json:
        by_scope = {scope: [*map(_entry, rows)] for scope, rows in costs.rows.items()}
        say_json(
            {"days": costs.days, "total": _entry(costs.total), "by": by_scope, "left_out": costs.left_out}
        )
        return
    say(costs.title)
    for scope, rows in costs.rows.items():
        if rows:
            say(
                "\n" + table([(scope.upper(), "COST", "TOKENS"), *((r.name, r.cost, r.tokens) for r in rows)])
            )
        if more := costs.left_out[scope]:
            say(f"And {more} more, which the total counts.")


async def _ask(vignoble: Vignoble, query: CostQuery) -> Costs:
    async with connect_as_user(vignoble) as seat:
        return await seat.bus.query(seat.principal, query, Costs)


def _entry(spent: Spent) -> dict[str, object]:
    return spent.model_dump(exclude={"usage"}) | spent.usage.model_dump()
