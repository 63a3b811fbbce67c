"""Keeps a server as the configuration wants it."""

import contextlib
from collections.abc import Callable
from typing import TypeVar

from pinard_core.config.schema import Config
from pinard_core.daemon.context import Daemon
from pinard_core.daemon.reconcile import changes_to
from pinard_core.model.errors import PinardError
from pinard_core.system.service import woken

S = TypeVar("S")

_RETRY_SECONDS = 2


async def keep_listening(
    daemon: Daemon,
    problem: str,
    wanted: Callable[[Config], S | None],
    listening: Callable[[S], contextlib.AbstractAsyncContextManager[None]],
) -> None:
    """`wanted` gives the server's settings, or None while it is off."""
    reloaded = changes_to(daemon)
    while True:
        settings = wanted(daemon.config)
        try:
            async with contextlib.nullcontext() if settings is None else listening(settings):
                daemon.alerts.clear(problem)
                while wanted(daemon.config) == settings:
                    await woken(reloaded, None)
        except PinardError as error:
            daemon.alerts.note(problem, str(error))
            await woken(reloaded, _RETRY_SECONDS)
