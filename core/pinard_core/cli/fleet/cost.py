"""`pinard cost`."""

from pinard_core.cli.call import Call
from pinard_core.client.output import table
from pinard_core.features.budgets.model import CostQuery, Costs, Spent, check_days, narrowed
from pinard_core.system.local_user import speaker


async def cost(call: Call) -> None:
    request = call.request
    query = CostQuery(speaker=speaker(), days=check_days(request.days))
    costs = await call.query(narrowed(query, f"{request.grouping} by {request.by}"), Costs)
    by_scope = {scope: [*map(_entry, rows)] for scope, rows in costs.rows.items()}
    call.show(
        {"days": costs.days, "total": _entry(costs.total), "by": by_scope, "left_out": costs.left_out},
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


def _entry(spent: Spent) -> dict[str, object]:
    return spent.model_dump(exclude={"usage"}) | spent.usage.model_dump()
