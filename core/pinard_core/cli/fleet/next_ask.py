"""`pinard next`."""

from pinard_core.bus.view import View
from pinard_core.cli.call import Call
from pinard_core.cli.fleet.asks import ask_entry, ask_text
from pinard_core.client.identity import connect_as_user
from pinard_core.client.output import say, say_json
from pinard_core.features.attention.model import nothing_for_you, queue, yours
from pinard_core.model.asks import Ask
from pinard_core.model.roles import Directory
from pinard_core.model.sessions import Session
from pinard_core.system.local_user import speaker


async def next(call: Call) -> None:
    async with connect_as_user(call.vignoble) as client:
        view = await View.load(client.bus, Ask, Session, Directory)
    entries = queue(view.live(Ask).values(), view.live(Session), client.actor(view.directory, speaker()))
    shown = yours(entries)[: None if call.request.all else 1]
    if call.request.json:
        listed = [ask_entry(each.ask) | {"unblocks": each.unblocks, "why": each.why} for each in shown]
        say_json(listed if call.request.all else listed[0] if listed else None)
    else:
        say("\n\n".join(f"{each.why}\n{ask_text(each.ask)}" for each in shown) or nothing_for_you(entries))
