"""`parcelle ACTION NAME`, and the parcelle that a new session joins."""

import asyncio

from pinard_core.config_files import parcelles
from pinard_core.daemon import reload
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.features.cuvees import daemon as targets
from pinard_core.features.cuvees import model as cuvees
from pinard_core.features.parcelles.model import ChangeParcelle, cuvee_of, named
from pinard_core.features.tracking.model import Adoption
from pinard_core.model.commands import Result
from pinard_core.model.parcelles import rows
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change


async def _change(daemon: Daemon, change: Change, command: ChangeParcelle, actor: Actor) -> Result:
    actor.require(command.least_role, f"{command.action} a workstream")
    if command.action == "deliver":
        return await _deliver(daemon, change, command, actor)
    from pinard_core.features.parcelles.edits import carry_out

    sessions = list(change.live(Session).values())
    text = await asyncio.to_thread(carry_out, daemon.vignoble, daemon.config.vignes, sessions, command)
    # Not left to the files' watcher: the very next spawn must meet the new binding.
    reload.publish(daemon)
    return Result(text=text)


async def _deliver(daemon: Daemon, change: Change, command: ChangeParcelle, actor: Actor) -> Result:
    vignes = daemon.config.vignes
    loaded = await asyncio.to_thread(parcelles.load, daemon.vignoble, vignes)
    row = named(command.name, rows(loaded.profiles(), change.live(Session).values()), vignes)
    cuvee = cuvee_of(row)
    adoption = Adoption(
        id=command.adoption,
        vigne=cuvees.project(row, command.detail, vignes, targets.every_session(daemon)),
        cuvee=cuvee,
        parcelle=row.name,
        by=actor.name,
        origin=command.origin,
    )
    change.save(adoption)
    return Result(text=f"Opening a merge request for {cuvee}.")


DUTY = Duty(verbs={ChangeParcelle.verb: _change})
