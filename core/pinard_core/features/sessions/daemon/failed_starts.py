"""Starts a session that could not start again, when a person says so or changes its vigne's settings."""

import asyncio

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.features.sessions.daemon import sessions
from pinard_core.model.asks import Ask
from pinard_core.system.service import woken


async def _retry_on_reload(daemon: Daemon) -> None:
    reloaded = asyncio.Event()
    daemon.on_reload.append(reloaded.set)
    while True:
        before = daemon.config.vignes
        await woken(reloaded, None)
        with daemon.store.change() as change:
            for ask in change.live(Ask).values():
                if ask.kind == sessions.FAILED and daemon.config.vignes.get(ask.vigne) != before.get(
                    ask.vigne
                ):
                    sessions.wake(change, change.session(ask.session))


DUTY = Duty(_retry_on_reload, effects={sessions.FAILED: sessions.retry_or_kill})
