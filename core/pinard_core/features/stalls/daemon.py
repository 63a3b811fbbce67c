"""Times what each session waits for, and asks a person when that takes too long."""

import asyncio
from functools import partial

from pinard_core.config.reactions import Route
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import per_session
from pinard_core.features.asks.daemon.asks import open_ask
from pinard_core.features.sessions.daemon import sessions
from pinard_core.features.stalls import model as stalls
from pinard_core.features.stalls.asks import CHECKS_STALLED, Stall
from pinard_core.features.stalls.model import Patience, Wait, is_attended, wait_of
from pinard_core.model.asks import Ask, Decision
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change
from pinard_core.system.service import retry_forever

# An answer gets this long to take effect before the same wait is asked about again.
_AFTER_AN_ANSWER = 60


class Stalls:
    """The clocks are not saved: while the daemon is away, nothing can come of a wait."""

    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._store = daemon.store

    async def time_forever(self) -> None:
        await per_session(self._store, _phase, self._time)

    async def _time(self, session: Session) -> None:
        self._close_others(session.id, _phase(session))
        least = 0.0
        while wait := self._wait(session.id):
            await asyncio.sleep(max(wait.seconds, least))
            # A message in its queue is about to start a turn.
            queued = await retry_forever(partial(self._daemon.bus.queued, session.address))
            if not queued or max(wait.seconds, least) >= _AFTER_AN_ANSWER:
                self._ask(session.id)
            least = _AFTER_AN_ANSWER

    def _wait(self, id: str) -> Wait | None:
        config, session = self._daemon.config, self._store.live(Session)[id]
        rules = vigne.reactions.rules() if (vigne := config.vignes.get(session.vigne)) else {}
        notified = [event for event, reaction in rules.items() if reaction.route() is Route.PEOPLE]
        return wait_of(session, Patience(config.stuck_seconds, notified))

    def _ask(self, id: str) -> None:
        with self._store.change() as change:
            session = change.session(id)
            if (wait := self._wait(id)) and not is_attended(session, change.live(Ask).values()):
                title, parts = stalls.ask_words(session, wait)
                run = session.merge_request.seen.pipeline.id if session.merge_request else ""
                open_ask(change, session, wait.kind, title, parts, Stall(wait=wait.key, pipeline=run))

    def _close_others(self, id: str, key: str | None) -> None:
        with self._store.change() as change:
            for ask in change.live(Ask).values():
                if ask.session == id and ask.policy.details is Stall and Stall.of(ask).wait != key:
                    change.save(ask.but(outcome="No longer needed: it has moved on."))


def _phase(session: Session) -> str | None:
    if session.ended:
        return None
    return wait.key if (wait := wait_of(session, Patience())) else ""


def _run_again(change: Change, ask: Ask, decision: Decision) -> None:
    if (session := change.session(ask.session)).merge_request:
        sessions.amend_request(change, session, unblocked=Stall.of(ask).pipeline)


DUTY = Duty(lambda daemon: Stalls(daemon).time_forever(), effects={CHECKS_STALLED.name: _run_again})
