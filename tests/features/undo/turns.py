"""Taking a turn, and taking it back, on the whole system."""

from pinard_core.model.events import Rewound, TurnEnded


async def turn(site, id, text):
    await site.send(id, f"{text}\n!say {text[-12:]}.")
    await site.event(id, TurnEnded, lambda event: event.summary.endswith(f"{text[-12:]}."))
    return await site.session(id, busy=False)


async def rewind(site, kind, id, command):
    await site.command(kind, session=id, id=command)
    event = await site.event(id, Rewound, lambda event: event.command == command)
    assert event.done, event.card
    return await site.session(id, holds={})
