"""The merge-request watcher: asks the forge, applies the rules, and merges what was approved."""

import asyncio
from collections.abc import Hashable

from pinard_core.daemon import sessions
from pinard_core.daemon.context import Daemon
from pinard_core.daemon.duty import Duty
from pinard_core.daemon.feedback import Evidence, carry_out
from pinard_core.daemon.tending import tend
from pinard_core.model import review_words
from pinard_core.model.errors import PinardError
from pinard_core.model.forge import MergeRequest
from pinard_core.model.record import Stored
from pinard_core.model.review import Step, may_merge, needs_opening, review
from pinard_core.model.sessions import Session
from pinard_core.plugins.scm import Scm
from pinard_core.service import woken


class MergeRequests:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._watches: dict[str, _Watch] = {}

    async def watch_forever(self) -> None:
        self._daemon.store.listeners.append(self._record_changed)
        self._daemon.forges.listeners.append(self._forge_changed)
        await tend(self._daemon.store, _phase, self._watch)

    async def _watch(self, session: Session) -> None:
        watch = self._watches[session.id] = _Watch(self._daemon, session.id)
        try:
            await watch.run()
        finally:
            del self._watches[session.id]
            self._daemon.alerts.clear(watch.problem)

    def _record_changed(self, record: Stored) -> None:
        if isinstance(record, Session) and (watch := self._watches.get(record.id)):
            watch.notice(record)

    def _forge_changed(self, vigne: str, number: int) -> None:
        for watch in self._watches.values():
            session = watch.session
            # One that is only now being opened has no number yet.
            if session.vigne == vigne and (needs_opening(session) or _request(session).seen.number == number):
                watch.due.set()


def _phase(session: Session) -> Hashable | None:
    watched = (session.work.head or session.merge_request) and not (session.ending or session.ended)
    return True if watched else None


def _request(session: Session) -> MergeRequest:
    assert session.merge_request
    return session.merge_request


def _basis(session: Session) -> Hashable:
    """What the rules read in a session. A look at the forge is void once any of it has changed."""
    return session.work.head, session.busy, session.runtime, session.merge_request


class _Watch:
    def __init__(self, daemon: Daemon, id: str) -> None:
        self._daemon = daemon
        self._id = id
        self._judged: Hashable = None
        self.due = asyncio.Event()
        self.problem = f"forge:{id}"

    @property
    def session(self) -> Session:
        session = self._daemon.store.get(Session, self._id)
        assert session
        return session

    def notice(self, session: Session) -> None:
        if _basis(session) != self._judged:
            self.due.set()

    async def run(self) -> None:
        daemon = self._daemon
        while True:
            try:
                daemon.vigne(self.session.vigne)
                scm = daemon.forges.scm(self.session.vigne)
                if await self._look(scm) and may_merge(_request(self.session)):
                    await self._merge(scm)
                    await self._look(scm)
                daemon.alerts.clear(self.problem)
            except PinardError as error:
                daemon.alerts.note(self.problem, daemon.redact(f"{self._id}: {error}"))
            await woken(self.due, daemon.config.poll_seconds)

    async def _look(self, scm: Scm) -> bool:
        """False if the session changed meanwhile, which has made another look due."""
        session = self.session
        self._judged = _basis(session)
        if needs_opening(session):
            seen = await scm.open(review_words.proposal(session))
        else:
            seen = await scm.snapshot(_request(session).seen.number)
        limit = self._daemon.vigne(session.vigne).circuit_breaker
        request, steps = review(session, seen, limit)
        if Step.FINISH in steps and await self._daemon.bus.queued(session.address):
            # Someone has more to say, so the session counts as busy.
            request, steps = review(session.but(busy=True), seen, limit)
        failed = Step.FAILED in steps or Step.TRIPPED in steps
        evidence = Evidence(
            log=self._daemon.redact(await scm.failure_log(seen.pipeline)) if failed else "",
            files=await scm.changes(seen.number, seen.head) if Step.ASK in steps else [],
        )
        if _basis(self.session) != _basis(session):
            return False
        with self._daemon.store.change() as change:
            session = change.session(session.id).but(merge_request=request)
            self._judged = _basis(session)
            sessions.save(change, session)
            for step in steps:
                carry_out(change, session, self._daemon.vigne(session.vigne), step, evidence)
        if needs_opening(session):
            self.due.set()
        return True

    async def _merge(self, scm: Scm) -> None:
        session = self.session
        number, approval = _request(session).seen.number, _request(session).approval
        assert approval
        result = await scm.merge(number, approval.commit, review_words.merge_message(session, approval.by))
        if result.outcome == "refused":
            with self._daemon.store.change() as change:
                session = change.session(session.id)
                refusal = self._daemon.redact(result.reason)
                request = _request(session).but(asked="", approval=None, refusal=refusal)
                sessions.save(change, session.but(merge_request=request))


DUTY = Duty(lambda daemon: MergeRequests(daemon).watch_forever())
