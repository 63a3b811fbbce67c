"""Starts a component that an edit to the configuration has made wanted."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Iterable

from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.watching import Watch
from pinard_core.model.errors import ConfigError
from pinard_core.supervisor import components
from pinard_core.supervisor.output import Voice
from pinard_core.supervisor.restart_loop import RestartLoop, keeping


@contextlib.asynccontextmanager
async def admitting(
    vignoble: Vignoble, watch: Watch, started: Iterable[str], voice: Voice
) -> AsyncIterator[None]:
    task = asyncio.create_task(_admit_forever(vignoble, watch, set(started), voice))
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])
        if not task.cancelled():
            task.result()


async def _admit_forever(vignoble: Vignoble, watch: Watch, started: set[str], voice: Voice) -> None:
    # It tells of every event, and most are about other files.
    logging.getLogger("watchfiles").setLevel(logging.WARNING)
    async with contextlib.AsyncExitStack() as stack:
        while True:
            await watch.changed()
            with contextlib.suppress(ConfigError):
                for component in await asyncio.to_thread(components.provided, vignoble):
                    if component.name not in started:
                        started.add(component.name)
                        voice.say(f"Starting the {component.name}.")
                        await stack.enter_async_context(keeping([RestartLoop(vignoble, component, voice)]))
