"""Warns two sessions, once, that their changes would conflict, and makes one wait if a person says so."""

import asyncio
import logging

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import per_session, reconcile, together
from pinard_core.features.asks.daemon.asks import open_ask, open_asks
from pinard_core.features.collisions.asks import COLLISION, Rival
from pinard_core.features.collisions.model import Collision, in_flight, pair_id, rivals, warning
from pinard_core.features.plans.daemon import prerequisites
from pinard_core.model.asks import Ask, Decision
from pinard_core.model.errors import PinardError
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change

log = logging.getLogger(__name__)


class Collisions:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        # By session, for as long as it stays at that commit.
        self._touched: dict[str, set[str]] = {}
        # Trials are never urgent, and a restart must not begin hundreds at once.
        self._trying = asyncio.Semaphore(2)

    async def compare(self, session: Session) -> None:
        """Try merging it with each session that came before. Each that comes later does the same."""
        daemon = self._daemon
        vigne = daemon.config.vignes.get(session.vigne)
        if not vigne or not vigne.collisions:
            return
        try:
            async with self._trying:
                paths = set(await daemon.host.touched(session, vigne))
            earlier, self._touched[session.id] = dict(self._touched), paths
            for other in rivals(session, daemon.store.live(Session).values()):
                if shared := paths & earlier.get(other.id, set()):
                    await self._try(session, other, shared)
            await asyncio.Future()
        except PinardError as error:
            log.warning("Could not look for collisions with %s: %s", session.id, error)
        finally:
            self._touched.pop(session.id, None)

    async def _try(self, one: Session, other: Session, shared: set[str]) -> None:
        daemon, id = self._daemon, pair_id(one, other)
        if daemon.store.get(Collision, id):
            return
        async with self._trying:
            found = await daemon.host.conflicts(one, other, daemon.vigne(one.vigne))
        # A conflict elsewhere is with newer commits of the target, which the forge reports.
        paths = [daemon.redact(path) for path in found if path in shared]
        with daemon.store.change() as change:
            older, newer = sorted(map(change.session, (one.id, other.id)), key=lambda each: each.created_at)
            if paths and in_flight(older) and in_flight(newer) and not change.get(Collision, id):
                change.save(Collision(id=id))
                card = warning(older, paths)
                ask = open_ask(change, newer, COLLISION, card.title, card.parts, Rival(other=older.id))
                footer = f"To make one wait, answer ask {ask.id} in the other's thread."
                change.tell(older, warning(newer, paths).but(footer=footer))


def _phase(session: Session) -> tuple[str, str] | None:
    return (session.work.head, session.target) if in_flight(session) else None


def _close_overtaken(daemon: Daemon, change: Change) -> None:
    for ask in open_asks(change, COLLISION):
        if not all(in_flight(change.session(id)) for id in _pair(ask)):
            change.save(ask.but(outcome="No longer needed: one of the two was merged or ended."))


def _pair(ask: Ask) -> tuple[str, str]:
    return ask.session, Rival.of(ask).other


def _decided(change: Change, ask: Ask, decision: Decision) -> None:
    this, other = _pair(ask)
    if decision.option == "wait":
        prerequisites.make_wait(change, this, first=other)
    elif decision.option == "other":
        prerequisites.make_wait(change, other, first=this)


DUTY = Duty(
    together(
        lambda daemon: per_session(daemon.store, _phase, Collisions(daemon).compare),
        reconcile(_close_overtaken, lambda record: isinstance(record, Session)),
    ),
    effects={COLLISION.name: _decided},
)
