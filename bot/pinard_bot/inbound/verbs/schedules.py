"""`schedules` in chat."""

from collections.abc import Collection

from pinard_bot.inbound.verbs.call import Call
from pinard_core.features.schedules.model import ScheduleState, outlook
from pinard_core.model.cards import Card, Part
from pinard_core.model.text import headline, plural

_ADD = 'schedule add NAME PROJECT "CRON" PROMPT'
_MOST_SHOWN = 20


def schedules_card(states: Collection[ScheduleState]) -> Card:
    ordered = sorted(states, key=lambda s: (s.next_run.timestamp() if s.next_run else float("inf"), s.id))
    lines = [
        f"{state.name}: {headline(state.title, 60)}\n"
        + " · ".join(filter(None, (outlook(state), state.cron, state.timezone, state.project)))
        for state in ordered[:_MOST_SHOWN]
    ]
    if len(ordered) > _MOST_SHOWN:
        lines.append(f"And {len(ordered) - _MOST_SHOWN} more, which `pinard schedules` lists.")
    return Card(
        title=plural(len(states), "schedule") if states else "No schedules",
        parts=(Part(text="\n\n".join(lines) or f"An admin can add one with: {_ADD}"),),
    )


async def _list(call: Call) -> None:
    call.tell(schedules_card(call.context.view.live(ScheduleState).values()))


HANDLERS = {"schedules": _list}
