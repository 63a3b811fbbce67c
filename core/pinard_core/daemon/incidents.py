"""Sees each incident to its end, so that nothing is held for ever, and acts on what people decide."""

import asyncio
from datetime import datetime, timedelta

from pinard_core.config.durations import span
from pinard_core.daemon import incident_changes as changes
from pinard_core.daemon.context import Daemon
from pinard_core.daemon.duty import Duty
from pinard_core.daemon.following import following
from pinard_core.daemon.incident_targets import Targets
from pinard_core.model.asks import Ask, Decision
from pinard_core.model.incidents import KIND, Failure, Incident, bound_for, stands
from pinard_core.model.prerequisites import has_merged
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change


async def _run(daemon: Daemon) -> None:
    async with asyncio.TaskGroup() as tasks:
        Targets(daemon, tasks).start()
        await following(_look, lambda record: isinstance(record, Session | Incident))(daemon)


def _look(daemon: Daemon, change: Change) -> datetime | None:
    for failure in change.live(Failure).values():
        if not stands(failure, change.session(failure.id)):
            change.save(failure.but(over=True))
    deadlines = []
    for incident in change.live(Incident).values():
        vigne = daemon.config.vignes.get(incident.vigne)
        limit = timedelta(minutes=vigne.incidents.hold_minutes if vigne and vigne.incidents.enabled else 0)
        if incident.state == "open":
            _follow(change, incident, limit)
        elif incident.since + limit <= change.now:
            change.save(incident.but(state="forgotten"))
        deadlines.append(incident.since + limit)
    return min(deadlines, default=None)


def _follow(change: Change, incident: Incident, limit: timedelta) -> None:
    fixer = change.session(incident.fixer) if incident.fixer else None
    exposed = incident.broken and bound_for(change.live(Session).values(), incident.vigne, incident.target)
    if not limit:
        changes.give_up(change, incident, "Incidents were turned off.")
    elif incident.since + limit <= change.now:
        changes.give_up(change, incident, f"It was not mended within {span(limit)}.")
    elif fixer and fixer.ended and not has_merged(fixer):
        changes.give_up(change, incident, f"The fixer, {fixer.id}, ended without merging.")
    elif exposed or changes.members(change, incident):
        changes.gather(change, incident)
    else:
        changes.release(change, incident, "No longer needed: no session fails in this way now.")
        change.save(incident.but(state="forgotten"))


def _decided(change: Change, ask: Ask, decision: Decision) -> None:
    incident = change.live(Incident)[ask.about["incident"]]
    if decision.option == "fix":
        change.save(incident.but(fix_by=decision.by, since=change.now))
    else:
        changes.release(change, incident)


DUTY = Duty(_run, effects={KIND: _decided})
