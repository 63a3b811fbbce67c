"""Keeps the conductors that the configuration calls for, and no others."""

from pinard_core.conductor import posts
from pinard_core.config import parcelles
from pinard_core.daemon import sessions
from pinard_core.daemon.change import Change
from pinard_core.daemon.context import Daemon
from pinard_core.daemon.duty import Duty
from pinard_core.daemon.following import following
from pinard_core.model.conductors import NO_PARCELLE, conductor_name, workers_in
from pinard_core.model.errors import Refused
from pinard_core.model.lifecycle import Trigger, allows, awake
from pinard_core.model.sessions import Session, State


def regisseur(daemon: Daemon, change: Change) -> Session:
    """Made, or brought back, if need be. A message sent in the same change reaches it."""
    if not daemon.config.conductors:
        raise Refused("There is no régisseur. To have one, add `conductors: {}` to vignes.yaml.")
    conductor = _appoint(daemon, change, "")
    if conductor.ending:
        raise Refused("The régisseur is stopping. Try again in a moment.")
    return conductor


def _appoint(daemon: Daemon, change: Change, parcelle: str) -> Session:
    name = conductor_name(parcelle)
    if not (known := change.get(Session, name)):
        change.save(posts.draft(daemon.vignoble, daemon.config, parcelle, change.now))
    elif known.ended:
        # It hears nothing from before `created_at`.
        sessions.move(change, known.but(created_at=change.now), Trigger.RESTORE)
    return change.session(name)


class Roster:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._archived: set[str] = set()

    async def keep_forever(self) -> None:
        self._read_parcelles()
        self._daemon.on_reload.append(self._read_parcelles)
        await following(self._look, lambda record: isinstance(record, Session))(self._daemon)

    def _read_parcelles(self) -> None:
        if self._daemon.config.conductors:
            self._archived = set(parcelles.load(self._daemon.vignoble, ()).archived)

    def _wanted(self, parcelle: str) -> bool:
        if not (settings := self._daemon.config.conductors):
            return False
        return parcelle in ("", NO_PARCELLE) or (settings.maitres and parcelle not in self._archived)

    def _look(self, daemon: Daemon, change: Change) -> None:
        live = change.live(Session)
        for parcelle in filter(self._wanted, {"", *(s.parcelle for s in workers_in(live).values())}):
            known = change.get(Session, conductor_name(parcelle))
            # One that a person killed stays away until a person wants it.
            if not known or known.state is State.DONE:
                _appoint(daemon, change, parcelle)
        for conductor in change.live(Session).values():
            if conductor.conducts and not conductor.ending:
                if self._wanted(conductor.parcelle):
                    _follow_settings(daemon, change, conductor)
                else:
                    sessions.end(change, conductor, "finished")


def _follow_settings(daemon: Daemon, change: Change, conductor: Session) -> None:
    agent, model = posts.driver(daemon.config)
    changed = conductor.but(agent=agent or conductor.agent, model=model)
    if changed == conductor:
        return
    changed = changed.but(grants=())
    if awake(changed):
        sessions.move(change, changed, Trigger.RECOVER, reason="handoff")
    elif changed.state is State.STUCK and allows(changed, Trigger.WAKE):
        sessions.wake(change, changed)
    else:
        sessions.save(change, changed)


DUTY = Duty(lambda daemon: Roster(daemon).keep_forever())
