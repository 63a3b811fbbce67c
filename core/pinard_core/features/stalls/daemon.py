"""Times what each session waits for, and asks a person when that takes too long."""

import asyncio
from functools import partial

from pinard_core.config.reactions import Route
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import per_session
from pinard_core.features.asks.daemon.asks import open_ask, open_asks
from pinard_core.features.incidents.daemon import is_held
from pinard_core.features.sessions.daemon import sessions
from pinard_core.features.stalls import model as stalls
from pinard_core.features.stalls.asks import CHECKS_STALLED, STALLED, Stall
from pinard_core.features.stalls.model import Patience, Wait, is_attended, wait_of
from pinard_core.model.asks import Ask, Decision
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change
from pinard_core.system.service import retry_forever

# An answer gets this long to take effect before the same wait is asked about again.
_AFTER_AN_ANSWER = 60


async def _time(daemon: Daemon, session: Session) -> None:
    """Ask about each wait that runs out. No clock is saved: while the daemon is away, a wait cannot end."""
    with daemon.store.change() as change:
        for ask in (*open_asks(change, STALLED, session.id), *open_asks(change, CHECKS_STALLED, session.id)):
            if Stall.of(ask).wait != _phase(session):
                change.save(ask.but(outcome="No longer needed: it has moved on."))
    least = 0.0
    while wait := _wait(daemon, session.id):
        await asyncio.sleep(max(wait.seconds, least))
        # A message in its queue is about to start a turn.
        queued = await retry_forever(partial(daemon.bus.queued, session.address))
        if not queued or max(wait.seconds, least) >= _AFTER_AN_ANSWER:
            _ask(daemon, session.id)
        least = _AFTER_AN_ANSWER


def _wait(daemon: Daemon, id: str) -> Wait | None:
    config, session = daemon.config, daemon.store.live(Session)[id]
    rules = vigne.reactions.rules() if (vigne := config.vignes.get(session.vigne)) else {}
    notified = [event for event, reaction in rules.items() if reaction.route() is Route.PEOPLE]
    return wait_of(session, Patience(config.stuck_seconds, notified))


def _ask(daemon: Daemon, id: str) -> None:
    with daemon.store.change() as change:
        session = change.session(id)
        attended = is_attended(session, change.live(Ask).values()) or is_held(change, id)
        if not attended and (wait := _wait(daemon, id)):
            title, parts = stalls.ask_words(session, wait)
            run = session.merge_request.seen.pipeline.id if session.merge_request else ""
            open_ask(change, session, wait.kind, title, parts, Stall(wait=wait.key, pipeline=run))


def _phase(session: Session) -> str | None:
    if session.ended:
        return None
    return wait.key if (wait := wait_of(session, Patience())) else ""


def _run_again(change: Change, ask: Ask, decision: Decision) -> None:
    if (session := change.session(ask.session)).merge_request:
        sessions.amend_request(change, session, unblocked=Stall.of(ask).pipeline)


DUTY = Duty(
    lambda daemon: per_session(daemon.store, _phase, partial(_time, daemon)),
    effects={CHECKS_STALLED.name: _run_again},
)
