"""Opens incidents and holds their failures, looks at the targets that may be to blame, and starts fixers."""

import asyncio
import logging
from collections.abc import Callable
from datetime import datetime, timedelta

from pinard_core.config.durations import span
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import reconcile
from pinard_core.features.asks.daemon.asks import open_ask, open_asks
from pinard_core.features.incidents import model as rules
from pinard_core.features.incidents import views as words
from pinard_core.features.incidents.asks import INCIDENT, SharedFailure
from pinard_core.features.incidents.model import Failure, Incident, bound_for, observed, stands
from pinard_core.features.sessions.daemon import drafts, sessions
from pinard_core.features.sessions.daemon.drafts import SpawnOptions
from pinard_core.model.asks import Ask, Decision, Details, kinds
from pinard_core.model.errors import PinardError
from pinard_core.model.forge import Checks, MergeRequest
from pinard_core.model.messages import InboxMessage
from pinard_core.model.record import Stored
from pinard_core.model.roles import Directory
from pinard_core.model.sessions import Origin, Session, Status
from pinard_core.plugins.protocols.scm import BranchChecks
from pinard_core.store.change import Change, Records
from pinard_core.system.service import woken

log = logging.getLogger(__name__)


def open_on(records: Records, vigne: str, target: str) -> list[Incident]:
    live = records.live(Incident).values()
    return [one for one in live if (one.vigne, one.target, one.state) == (vigne, target, "open")]


def many_failed(change: Change, vigne: str, target: str, log: str) -> Incident:
    """Open an incident for a shared failure, or add it to a broken target's, whose log may differ."""
    broken = next((one for one in open_on(change, vigne, target) if one.broken), None)
    return _take_in(change, broken or _draft(change, vigne, target, log), log)


def target_failed(change: Change, vigne: str, target: str, log: str, suspect: str = "") -> Incident:
    known = rules.incident_of(change.live(Incident).values(), rules.cause_of(vigne, target, log))
    if known and known.state != "fixed":
        return known
    if known:
        change.save(known.but(state="forgotten"))
    fresh = _draft(change, vigne, target, log).but(suspect=suspect)
    incident = next(iter(open_on(change, vigne, target)), fresh)
    return _take_in(change, incident.but(broken=True, log=log), log)


def _draft(change: Change, vigne: str, target: str, log: str) -> Incident:
    origins = (session.origin for session in rules.bound_for(change.live(Session).values(), vigne, target))
    channels = (Origin(surface=one.surface, channel=one.channel) for one in origins if one.channel)
    origin = next(channels, Origin(surface="incident"))
    id = rules.cause_of(vigne, target, log)
    return Incident(id=id, vigne=vigne, target=target, causes=(), log=log, origin=origin, since=change.now)


def _take_in(change: Change, incident: Incident, log: str) -> Incident:
    incident = incident.but(causes=(*incident.causes, rules.cause_of(incident.vigne, incident.target, log)))
    if not incident.ask:
        details = SharedFailure(vigne=incident.vigne, incident=incident.id)
        incident = incident.but(
            ask=open_ask(change, _session_to_show_it(change, incident), INCIDENT, "", (), details).id
        )
    change.save(incident)
    gather(change, incident)
    return incident


def _session_to_show_it(change: Change, incident: Incident) -> Session | None:
    """The session whose thread shows the ask, in a chat that has no channel for Pinard's own news."""
    directory = change.get(Directory, Directory().id) or Directory()
    bound = rules.bound_for(change.live(Session).values(), incident.vigne, incident.target)
    return next((s for s in bound if s.origin.channel and not directory.channel(s.origin.surface, "")), None)


def members(change: Change, incident: Incident) -> list[Failure]:
    return [
        failure
        for failure in change.live(Failure).values()
        if failure.cause in incident.causes
        and incident.takes(failure.id)
        and rules.stands(failure, change.session(failure.id))
    ]


def is_held(change: Change, session: str) -> bool:
    """Whether an open incident holds the session's failure. The incident has a deadline of its own."""
    incidents = (one for one in change.live(Incident).values() if one.state == "open")
    return any(failure.id == session for one in incidents for failure in members(change, one))


def gather(change: Change, incident: Incident) -> None:
    """Hold all that belongs to it, and bring its card up to date. A repeat changes nothing."""
    failures = members(change, incident)
    for failure in failures:
        if failure.counted:
            _close_breaker(change, failure.id)
        _amend(change, failure, rules.held)
        change.save(failure.but(counted=0))
    if incident.state == "fixed":
        _update(change, incident)
    elif ask := change.live(Ask).get(incident.ask):
        ids = sorted(failure.id for failure in failures)
        ask = ask.with_details(Details(sessions=tuple(ids)))
        change.save(ask.but(title=words.title(incident), parts=words.parts(incident, ids)))


def mend(change: Change, incident: Incident) -> None:
    _close(change, incident, f"Over: the checks of {incident.target} pass again.")
    _update(change, incident.but(state="fixed", since=change.now))


def _update(change: Change, incident: Incident) -> None:
    failures = members(change, incident)
    for failure in failures:
        change.save(failure.but(over=True))
        if not failure.errand:
            session = change.session(failure.id)
            text = words.update(session, failure.log)
            change.send(session, InboxMessage(type=rules.UPDATE, message=text, sender="daemon"))
        elif not failure.sent:
            _amend(change, failure, rules.excused)
    change.save(incident.but(updated=(*incident.updated, *(failure.id for failure in failures))))


def release(change: Change, incident: Incident, why: str = "") -> None:
    _close(change, incident, why)
    for failure in members(change, incident):
        if not failure.sent:
            _amend(change, failure, rules.released)
    change.save(incident.but(state="released", since=change.now))


def give_up(change: Change, incident: Incident, why: str) -> None:
    """Release the incident's failures, and say so aloud, because its card may have closed long ago."""
    text = f"{why} The agents are sent the failures that were held."
    if any(not failure.sent for failure in members(change, incident)):
        change.notify(f"{words.title(incident)}. {text}", "warning")
    release(change, incident, text)


def _close(change: Change, incident: Incident, outcome: str) -> None:
    if ask := change.live(Ask).get(incident.ask):
        change.save(ask.but(outcome=outcome))


def _close_breaker(change: Change, session: str) -> None:
    for ask in open_asks(change, kinds()["circuit_breaker"], session):
        change.save(ask.but(outcome="No longer needed: that failure is part of an incident."))


def _amend(change: Change, failure: Failure, how: Callable[[MergeRequest, Failure], MergeRequest]) -> None:
    session = change.session(failure.id)
    sessions.save(change, session.but(merge_request=how(session.request, failure)))


class Targets:
    """Watches target branches, each in a task, so that a forge that is stuck holds up no other."""

    def __init__(self, daemon: Daemon, tasks: asyncio.TaskGroup) -> None:
        self._daemon = daemon
        self._tasks = tasks
        self._due: dict[tuple[str, str], asyncio.Event] = {}
        # By session: the failed pipeline for which its target has been looked at.
        self._examined: dict[str, str] = {}

    def start(self) -> None:
        store = self._daemon.store
        store.listeners.append(self._changed)
        self._daemon.forges.listeners.append(lambda vigne, _: self._hurry(vigne))
        self._daemon.on_webhook.append(self._hurry)
        for record in (*store.live(Failure).values(), *store.live(Incident).values()):
            self._changed(record)

    def _changed(self, record: Stored) -> None:
        if isinstance(record, Failure) and record.ended:
            self._examined.pop(record.id, None)
        elif isinstance(record, Failure) and (session := self._daemon.store.get(Session, record.id)):
            self._wake(session.vigne, session.target)
        elif isinstance(record, Incident):
            self._wake(record.vigne, record.target)
        elif isinstance(record, Session) and record.status is Status.MERGED:
            self._hurry(record.vigne)

    def _hurry(self, vigne: str) -> None:
        for (name, _), due in self._due.items():
            if name == vigne:
                due.set()

    def _wake(self, vigne: str, target: str) -> None:
        if (vigne, target) not in self._due:
            self._due[vigne, target] = asyncio.Event()
            self._tasks.create_task(self._watch(vigne, target))
        self._due[vigne, target].set()

    async def _watch(self, vigne: str, target: str) -> None:
        while self._open(vigne, target) or self._suspicious(vigne, target):
            self._due[vigne, target].clear()
            try:
                for incident in self._open(vigne, target):
                    if incident.fix_by and not incident.fixer:
                        await self._start_fixer(incident)
                await self._look(vigne, target)
            except PinardError as error:
                # The merge-request watcher tells people of a forge that does not answer.
                log.warning("Could not read the checks of %s in %s: %s", target, vigne, error)
            except Exception:
                log.exception("Trouble with the checks of %s in %s.", target, vigne)
            await woken(self._due[vigne, target], self._daemon.config.poll_seconds)
        del self._due[vigne, target]

    def _open(self, vigne: str, target: str) -> list[Incident]:
        return open_on(self._daemon.store, vigne, target)

    def _suspicious(self, vigne: str, target: str) -> dict[str, str]:
        """The failures that the target may be to blame for. A lone session's are left to it."""
        store = self._daemon.store
        ids = {session.id for session in bound_for(store.live(Session).values(), vigne, target)}
        failures = (failure for failure in store.live(Failure).values() if len(ids) > 1 and failure.id in ids)
        return {one.id: one.pipeline for one in failures if self._examined.get(one.id) != one.pipeline}

    async def _look(self, vigne: str, target: str) -> None:
        daemon, suspicious = self._daemon, self._suspicious(vigne, target)
        scm = daemon.forges.scm(vigne)
        if not isinstance(scm, BranchChecks):
            self._examined |= suspicious
            return
        run = await scm.branch_pipeline(target)
        blamed = bool(suspicious) and run.checks is Checks.FAILED
        output = daemon.redact(await scm.failure_log(run)) if blamed else ""
        if run.checks is not Checks.RUNNING or run.blocked:
            self._examined |= suspicious
        with daemon.store.change() as change:
            if blamed:
                target_failed(change, vigne, target, output)
            for incident in open_on(change, vigne, target):
                if (now := observed(incident, run)).state == "fixed":
                    mend(change, now)
                else:
                    change.save(now)

    async def _start_fixer(self, incident: Incident) -> None:
        daemon = self._daemon
        options = SpawnOptions(incident.fix_by, incident.origin, target=incident.target)
        fixer: Session | PinardError
        try:
            fixer = await drafts.draft(daemon, incident.vigne, words.task(incident), options)
        except PinardError as error:
            fixer = error
        with daemon.store.change() as change:
            if not (now := change.get(Incident, incident.id)) or now.state != "open":
                return
            if isinstance(fixer, PinardError):
                give_up(change, now, f"The fixer could not be started. {daemon.redact(str(fixer))}")
            else:
                drafts.start(change, fixer)
                change.save(now.but(fixer=fixer.id))


async def _run(daemon: Daemon) -> None:
    async with asyncio.TaskGroup() as tasks:
        Targets(daemon, tasks).start()
        await reconcile(_look, lambda record: isinstance(record, Session | Incident))(daemon)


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
        give_up(change, incident, "Incidents were turned off.")
    elif incident.since + limit <= change.now:
        give_up(change, incident, f"It was not mended within {span(limit)}.")
    elif fixer and fixer.ended and not fixer.merged:
        give_up(change, incident, f"The fixer, {fixer.id}, ended without merging.")
    elif exposed or members(change, incident):
        gather(change, incident)
    else:
        release(change, incident, "No longer needed: no session fails in this way now.")
        change.save(incident.but(state="forgotten"))


def _decided(change: Change, ask: Ask, decision: Decision) -> None:
    incident = change.live(Incident)[SharedFailure.of(ask).incident]
    if decision.option == "fix":
        change.save(incident.but(fix_by=decision.by, since=change.now))
    else:
        release(change, incident)


DUTY = Duty(_run, effects={INCIDENT.name: _decided})
