"""Starts a session that could not start again, when a person says so or changes its vigne's settings."""

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import changes_to
from pinard_core.features.asks.daemon.asks import open_asks
from pinard_core.features.sessions.asks import SESSION_FAILED, SESSION_LOST
from pinard_core.features.sessions.daemon import sessions
from pinard_core.model.asks import Ask, Decision
from pinard_core.store.change import Change
from pinard_core.system.service import woken


async def _retry_on_reload(daemon: Daemon) -> None:
    reloaded = changes_to(daemon)
    while True:
        before = daemon.config.vignes
        await woken(reloaded, None)
        with daemon.store.change() as change:
            for ask in open_asks(change, SESSION_FAILED):
                if daemon.config.vignes.get(ask.vigne) != before.get(ask.vigne):
                    sessions.wake(change, change.session(ask.session))


def _retry(change: Change, ask: Ask, decision: Decision) -> None:
    sessions.wake(change, change.session(ask.session))


DUTY = Duty(_retry_on_reload, effects={SESSION_FAILED.name: _retry, SESSION_LOST.name: _retry})
