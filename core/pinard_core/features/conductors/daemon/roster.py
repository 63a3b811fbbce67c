"""Keeps the conductors that the configuration calls for, and no others."""

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import reconcile
from pinard_core.features.conductors.daemon import posts
from pinard_core.features.conductors.model.news import PendingNews
from pinard_core.features.sessions.daemon import sessions
from pinard_core.model.lifecycle import Trigger, allows, awake
from pinard_core.model.roles import Directory
from pinard_core.model.sessions import NO_PARCELLE, Session, State, conductor_name, workers_in
from pinard_core.store.change import Change


def _appoint(daemon: Daemon, change: Change, parcelle: str) -> None:
    if not (known := change.get(Session, conductor_name(parcelle))):
        change.save(posts.draft(daemon.vignoble, daemon.config, parcelle, change.now))
    # One that a person killed stays away until it is restored.
    elif known.state is State.DONE:
        # It hears nothing from before `created_at`.
        known = known.but(created_at=change.now, workspace=str(posts.folder(daemon.vignoble, known.id)))
        sessions.move(change, known, Trigger.RESTORE)
        change.save(PendingNews(id=known.id))


def _wanted(daemon: Daemon, change: Change, parcelle: str) -> bool:
    if not (settings := daemon.config.conductors):
        return False
    profile = (change.get(Directory, Directory().id) or Directory()).parcelles.get(parcelle)
    return parcelle == NO_PARCELLE or (settings.maitres and not (profile and profile.archived))


def keep_roster(daemon: Daemon, change: Change) -> None:
    parcelles = {session.parcelle for session in workers_in(change.live(Session)).values()}
    for parcelle in (NO_PARCELLE, *sorted(parcelles)):
        if _wanted(daemon, change, parcelle):
            _appoint(daemon, change, parcelle)
    for conductor in change.live(Session).values():
        if conductor.conducts and not conductor.ending:
            if _wanted(daemon, change, conductor.parcelle):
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


DUTY = Duty(reconcile(keep_roster, lambda record: isinstance(record, Session | Directory)))
