"""`pinard why`."""

from pinard_core.cli.call import Call
from pinard_core.client.reading import read
from pinard_core.features.history.views import explain
from pinard_core.model.asks import Ask
from pinard_core.model.session_names import pick_session, sessions_matching
from pinard_core.model.sessions import Session


async def why(call: Call) -> None:
    every = live = {one.id: one for one in await call.records(Session)}
    # History is long, so it is read only for a session that has ended.
    if not sessions_matching(call.request.session, live):
        every = {one.id: one for one in (await read(call.vignoble, Session, ended_too=True)).records}
    chosen = every[pick_session(call.request.session, live, every)]
    reasons = explain(chosen, (await read(call.vignoble, Ask)).records, live.values())
    call.show(
        {"id": chosen.id, "status": chosen.status, "reasons": [one._asdict() for one in reasons]},
        "\n\n".join((f"{chosen.id}: {chosen.title}", *("\n→ ".join(one) for one in reasons))),
    )
