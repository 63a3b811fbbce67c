"""`pinard parcelles` and `pinard parcelle`."""

from pinard_core.cli.call import Call
from pinard_core.cli.fleet.tracking import adopt
from pinard_core.client.output import remark, say, table
from pinard_core.client.reading import read
from pinard_core.config_files import parcelles as files
from pinard_core.config_files.loader import load
from pinard_core.features.parcelles.model import parse
from pinard_core.model.parcelles import rows
from pinard_core.model.sessions import Session
from pinard_core.system.local_user import ORIGIN, new_id, speaker


async def parcelles(call: Call) -> None:
    profiles = files.load(call.vignoble, load(call.vignoble).vignes).profiles()
    found = rows(profiles, (await read(call.vignoble, Session)).records)
    cells = [[row.name, row.status, str(row.sessions), row.target or "-", row.places or "-"] for row in found]
    heading = ["NAME", "STATUS", "SESSIONS", "TARGET", "CHANNELS"]
    call.show(
        [row.model_dump(exclude={"archived"}) | {"status": row.status} for row in found],
        table([heading, *cells]) if found else "There are no parcelles. See: pinard parcelle --help",
    )
    for row in found:
        if row.mistake and not call.request.json:
            remark(row.mistake)


async def parcelle(call: Call) -> None:
    request, vignoble = call.request, call.vignoble
    command = parse(request.action, request.name, request.text, id=new_id(), speaker=speaker(), origin=ORIGIN)
    if command.action == "deliver":
        await adopt(call, command)
        return
    from pinard_core.features.parcelles.edits import carry_out

    say(carry_out(vignoble, load(vignoble).vignes, (await read(vignoble, Session)).records, command))
