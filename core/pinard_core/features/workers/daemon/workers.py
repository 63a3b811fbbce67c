"""Brings each session's worker into line with its record: starts it, watches it, stops it, cleans up."""

import asyncio
from collections.abc import Hashable
from functools import partial

from pinard_core.bus import subjects
from pinard_core.bus.client import close_mailboxes, decode
from pinard_core.bus.connection import Msg
from pinard_core.config.schema import AgentSettings
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import per_session
from pinard_core.features.conductors.daemon import roster
from pinard_core.features.cuvees import daemon as targets
from pinard_core.features.descriptions.daemon.authors import author_of
from pinard_core.features.grants.model import Grant, hosts_in
from pinard_core.features.lessons.daemon import files as lessons
from pinard_core.features.other_projects.daemon import others_of
from pinard_core.features.remote.daemon.moves import recap
from pinard_core.features.sessions.daemon import inbox, sessions
from pinard_core.host.interface import Liveness
from pinard_core.model.cards import Button, Card, Part
from pinard_core.model.errors import PinardError
from pinard_core.model.lifecycle import Trigger, activity, allows
from pinard_core.model.messages import InboxMessage
from pinard_core.model.sessions import Runtime, Session, State
from pinard_core.model.workspaces.removal import EXPIRING, saved_at
from pinard_core.plugins.protocols.scm import Queueing, expires, fresh_git_env
from pinard_core.system.service import pauses, retry_forever
from pinard_core.worker.session.assignment import Job

_PROBE_SECONDS = 10


class Workers:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._store, self._host, self._bus = daemon.store, daemon.host, daemon.bus

    async def run_forever(self) -> None:
        for session in list(self._store.live(Session).values()):
            self._followed(session)
        # Read before any session is tended, so that no message falls between a look at an inbox and this.
        newest = await retry_forever(partial(self._bus.connection.last_sequence, subjects.INBOXES))
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._wake_on_messages(newest))
            tasks.create_task(per_session(self._store, _phase, self._work))

    async def _work(self, session: Session) -> None:
        match session.runtime:
            case Runtime.QUEUED:
                await self._open_mailboxes(session)
            case Runtime.STARTING:
                await self._start(session)
            case Runtime.RUNNING:
                await self._watch(session)
            case Runtime.STOPPING:
                await self._stop(session)
            case Runtime.STOPPED:
                await self._wake_if_awaited(session)

    async def _open_mailboxes(self, session: Session) -> None:
        await retry_forever(partial(self._bus.open_mailboxes, session.address))

    async def _start(self, session: Session) -> None:
        # First: the bus ignores a pull on a consumer that is not there yet, and the worker would wait it out.
        await self._open_mailboxes(session)
        try:
            await targets.ensure(self._daemon, session)
            pid = await self._host.launch(await self._job(await self._completed(session)))
        except PinardError as error:
            with self._store.change() as change:
                cause = self._daemon.redact(str(error))
                sessions.fail(change, change.session(session.id), "The session could not start.", cause)
        else:
            with self._store.change() as change:
                sessions.move(change, change.session(session.id).but(worker_pid=pid), Trigger.LAUNCHED)

    async def _completed(self, session: Session) -> Session:
        """The session, ready to launch. A conductor is made without the host, so it gets its agent here."""
        session = self._followed(session)
        if not session.conducts:
            if (author := await author_of(self._daemon, session)) != session.author:
                session = self._saved(session, author=author)
            return await self._placed(session)
        daemon = self._daemon
        agent = session.agent or await self._host.choose_agent("", daemon.config.agents)
        outside = session.workspace == str(roster.folder(daemon.vignoble, session.id))
        sandboxed = session.sandboxed or (outside and await self._host.confines(daemon.config))
        return self._saved(session, agent=agent, sandboxed=sandboxed)

    def _saved(self, session: Session, **changes: object) -> Session:
        """Save the changes to its record as that is now."""
        with self._store.change() as change:
            change.save(session := change.session(session.id).but(**changes))
        return session

    def _followed(self, session: Session) -> Session:
        """The session with its paths as they are now, if the vignoble or the project has been moved."""
        now = self._host.follow(session, self._daemon.config.vignes.get(session.vigne))
        return now if now is session else self._saved(session, workspace=now.workspace, push_url=now.push_url)

    async def _placed(self, session: Session) -> Session:
        folder = await self._host.place(session, self._daemon.vigne(session.vigne))
        return session if folder == session.workspace else self._saved(session, workspace=folder)

    async def _job(self, session: Session) -> Job:
        daemon, expiring = self._daemon, False
        if session.conducts:
            prompt = roster.prompt(daemon.vignoble, daemon.config, session)
            vigne, git_env = roster.settings(daemon.config, session, prompt), {}
        else:
            vigne = daemon.vigne(session.vigne)
            if session.post == "reviewer":
                # It runs nothing, so it needs no set-up.
                vigne = vigne.but(post_create=(), symlinks=())
            vigne = vigne.but(agent_rules=vigne.agent_rules + lessons.rules(daemon.vignoble, session.vigne))
            if story := await recap(daemon, session):
                vigne = vigne.but(agent_rules=vigne.agent_rules + story)
            scm = daemon.forges.scm(session.vigne)
            git_env, expiring = await fresh_git_env(scm, session.push_url), expires(scm, session.push_url)
        return Job(
            session=session,
            vigne=vigne,
            other_projects=await others_of(daemon, session),
            agent=daemon.config.agents.get(session.agent, AgentSettings()),
            access=daemon.keyring.remote_worker(session)
            if session.host
            else daemon.keyring.worker(session.address),
            git_env=git_env,
            git_env_expires=expiring,
            granted_hosts=tuple(hosts_in(self._store.live(Grant).values(), session.vigne)),
            json_logs=daemon.config.monitoring.logs == "json",
        )

    async def _watch(self, session: Session) -> None:
        # The bus may have lost its consumers while the daemon was away.
        await self._open_mailboxes(session)
        for pause in pauses(1, 30):
            liveness, why = await self._probe(session)
            with self._store.change() as change:
                session = change.session(session.id)
                match liveness:
                    case Liveness.DEAD:
                        return sessions.lose(change, session, "Its worker's process ended unexpectedly.")
                    case Liveness.STOPPED:
                        return sessions.move(change, session, Trigger.RECOVER)
                    case Liveness.UNKNOWN:
                        sessions.move(change, session, Trigger.UNSURE, detail=why)
                    case Liveness.ALIVE if session.reason == "probe_failed":
                        sessions.move(change, session, activity(session))
            if liveness is Liveness.ALIVE:
                await self._host.exited(session)
            elif session.host and not self._host.links.connected(session.host):
                await self._host.links.back(session.host)
            else:
                await asyncio.sleep(pause)
        return None

    async def _probe(self, session: Session) -> tuple[Liveness, str]:
        """Whether its worker is alive, with the reason, if one is known, that the host could not tell."""
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                return await self._host.probe(session), ""
        except (TimeoutError, PinardError) as error:
            return Liveness.UNKNOWN, self._daemon.redact(str(error))

    async def _stop(self, session: Session) -> None:
        await self._host.stop(session)
        if session.ending:
            await self._clean_up(session)
        else:
            with self._store.change() as change:
                sessions.move(change, change.session(session.id), Trigger.STOPPED)

    async def _clean_up(self, session: Session) -> None:
        ref, words = "", ""
        try:
            # A conductor's folder stays: agents find a conversation by its folder.
            if not session.conducts:
                removed = await self._host.remove(session, self._daemon.vigne(session.vigne))
                ref, words = removed.ref, self._daemon.redact(removed.words)
        except PinardError as error:
            words = self._daemon.redact(f"Its workspace was left at {session.workspace}. {error}")
        if (request := session.merge_request) and session.vigne in self._daemon.config.vignes:
            try:
                scm = self._daemon.forges.scm(session.vigne)
                if request.joined and isinstance(scm, Queueing):
                    await scm.dequeue(request.seen.number)
                await scm.release(request.seen.number)
            except PinardError:
                if request.joined:
                    words = (
                        f"{words or saved_at(ref)} It may still be in the forge's queue: take it out there."
                    )
        await retry_forever(partial(close_mailboxes, self._bus, session.address))
        assert session.ending
        trigger = Trigger.KILLED if session.ending == "killed" else Trigger.FINISHED
        with self._store.change() as change:
            ended = change.session(session.id).but(saved_ref=ref)
            sessions.move(change, ended, trigger, reason=session.ending, detail=words)
            if card := _ending_card(ended, words):
                change.tell(ended, card)

    async def _wake_if_awaited(self, session: Session) -> None:
        awaited = await retry_forever(partial(self._is_awaited, session))
        with self._store.change() as change:
            session = change.session(session.id)
            if awaited or session.wanted_awake:
                sessions.move(change, session, Trigger.WAKE)

    async def _is_awaited(self, session: Session) -> bool:
        """Whether a message came while the session was stopping, or while the daemon was away."""
        if session.state is State.IDLE:
            return bool(await self._bus.queued(session.address))
        async with inbox.reading(self._daemon, session) as messages:
            async for message in messages:
                if message.metadata.timestamp > session.since and _wakes(session, message):
                    return True
        return False

    async def _wake_on_messages(self, after: int) -> None:
        names = self._bus.subjects
        async for message in self._bus.connection.read(
            subjects.INBOXES, names.agent(None, "inbox"), after, follow=True
        ):
            if not (session := self._store.get(Session, names.address_in(message.subject).session)):
                continue
            if session.ended:
                # So that what is kept for a restore is counted, and can be edited.
                await retry_forever(partial(self._bus.connection.declare, names.inbox(session.address)))
            elif allows(session, Trigger.WAKE) and _wakes(session, message):
                with self._store.change() as change:
                    sessions.move(change, session, Trigger.WAKE)


def _wakes(session: Session, message: Msg) -> bool:
    sent = decode(InboxMessage, message)
    # Only a person can have mended what made it stuck.
    return sent is not None and (session.state is State.IDLE or sent.type is None)


def _phase(session: Session) -> Hashable | None:
    return None if session.ended else (session.runtime, session.launch, session.ending)


def _ending_card(session: Session, words: str) -> Card | None:
    note = words or saved_at(session.saved_ref)
    # After a merge, drafts and ignored files are no news. The session's `detail` says where they are.
    minor = session.ending == "merged" and session.saved_ref.startswith(EXPIRING)
    if minor or (session.ending != "killed" and not note):
        return None
    return Card(
        title="The session was killed." if session.ending == "killed" else "The session has ended.",
        parts=(Part(text=note),) if note else (),
        buttons=(Button(label="Restore", action=f"restore:{session.id}"),),
    )


DUTY = Duty(lambda daemon: Workers(daemon).run_forever())
