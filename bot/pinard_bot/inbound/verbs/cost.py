"""`cost` in chat."""

from pinard_bot.inbound.verbs.call import Call
from pinard_bot.outbound.context import Context
from pinard_core.features.budgets.model import CostQuery, Costs, narrowed
from pinard_core.model.cards import Card, Part

_MOST_SHOWN = 20


def cost_card(costs: Costs) -> Card:
    most, parts = _MOST_SHOWN // len(costs.rows), []
    for scope, rows in costs.rows.items():
        lines = [f"{row.name}: {row.words}" for row in rows[:most]]
        if more := len(rows) - len(lines) + costs.left_out[scope]:
            lines.append(f"And {more} more, which `pinard cost` lists.")
        if lines:
            parts.append(Part(label=f"By {'project' if scope == 'vigne' else scope}", text="\n".join(lines)))
    return Card(
        title=costs.title, parts=tuple(parts), footer="As the agents report it. Try: cost person today"
    )


async def _cost(context: Context, call: Call) -> None:
    query = narrowed(CostQuery(speaker=call.incoming.speaker), call.request.text)
    context.poster.tell(call.incoming, cost_card(await context.bus.query(context.principal, query, Costs)))


HANDLERS = {"cost": _cost}
