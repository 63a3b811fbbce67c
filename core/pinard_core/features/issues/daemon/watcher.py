"""The issue watcher: one task for each project, so that a tracker that is stuck holds up no other."""

import asyncio

from pinard_core.config.trackers import tracked
from pinard_core.config_files import parcelles
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.features.issues.asks import BACKLOG
from pinard_core.features.issues.daemon import changes
from pinard_core.features.issues.daemon.changes import Project
from pinard_core.features.issues.daemon.project import Watch, poll_seconds
from pinard_core.features.issues.model.rules import WatchedIssue, WatchedProject, left, project_id, stage
from pinard_core.features.people.asks import UNTRUSTED_INPUT
from pinard_core.model.record import Stored
from pinard_core.model.sessions import Session
from pinard_core.system.service import woken


class Issues:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._watches: dict[str, tuple[Watch, asyncio.Task[None]]] = {}
        self._broken_parcelles: set[str] = set()
        self._reloaded = asyncio.Event()

    async def watch_forever(self) -> None:
        self._daemon.store.listeners.append(self._record_changed)
        self._daemon.on_webhook.append(self._wake)
        self._daemon.on_reload.append(self._on_reload)
        async with asyncio.TaskGroup() as tasks:
            while True:
                self._follow_config(tasks)
                await self._check_parcelles()
                await woken(self._reloaded, poll_seconds(self._daemon))

    def _on_reload(self) -> None:
        self._reloaded.set()
        for watch, _ in self._watches.values():
            watch.hurry()

    def _record_changed(self, record: Stored) -> None:
        if isinstance(record, WatchedIssue) and not record.version and record.project in self._watches:
            self._watches[record.project][0].due.set()
        if isinstance(record, Session) and self._has_moved_on(record):
            self._wake(record.vigne)

    def _has_moved_on(self, session: Session) -> bool:
        vigne = self._daemon.config.vignes.get(session.vigne)
        if not (vigne and session.issue and session.issue_apart):
            return False
        known = Project(session.vigne, tracked(vigne)).record(self._daemon.store, session.issue)
        return known.session == session.id and known.stage != stage(session, vigne.default_branch)

    def _wake(self, vigne: str) -> None:
        id = project_id(tracked(self._daemon.vigne(vigne)).key)
        if id in self._watches:
            self._watches[id][0].due.set()

    def _follow_config(self, tasks: asyncio.TaskGroup) -> None:
        # Where vignes share their issues, these go to the first.
        places = [(name, tracked(vigne)) for name, vigne in reversed(self._daemon.config.vignes.items())]
        projects = {project_id(place.key): Project(name, place) for name, place in places if place.project}
        for id, (watch, task) in list(self._watches.items()):
            if projects.get(id) != watch.project:
                task.cancel()
                watch.clear_alerts()
                del self._watches[id]
        for id, known in self._daemon.store.live(WatchedProject).items():
            if known.polled and id not in projects:
                self._let_go(known)
        for id in projects.keys() - self._watches.keys():
            watch = Watch(self._daemon, projects[id])
            self._watches[id] = watch, tasks.create_task(watch.run())

    def _let_go(self, project: WatchedProject) -> None:
        with self._daemon.store.change() as change:
            change.save(project.but(polled=False))
            for record in change.live(WatchedIssue).values():
                if record.project == project.id and record.ask:
                    changes.save(change, left(record), "No longer needed: the project was removed.")

    async def _check_parcelles(self) -> None:
        loaded = await asyncio.to_thread(parcelles.load, self._daemon.vignoble, self._daemon.config.vignes)
        for name in {*self._broken_parcelles, *loaded.found} - loaded.mistakes.keys():
            self._daemon.alerts.clear(f"parcelle:{name}")
        for name, mistake in loaded.mistakes.items():
            self._daemon.alerts.note(f"parcelle:{name}", mistake)
        self._broken_parcelles = set(loaded.mistakes)


DUTY = Duty(
    lambda daemon: Issues(daemon).watch_forever(),
    effects=dict.fromkeys((UNTRUSTED_INPUT.name, BACKLOG.name), changes.decided),
)
