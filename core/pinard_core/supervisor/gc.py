"""Runs `pinard gc` once a day, in a process of its own, so that the daemon never waits for its disk work."""

import asyncio
import os
import sys
import time
from collections.abc import Callable

from pinard_core.config.vignoble import Vignoble
from pinard_core.features.gc.model import COLLECT_SECONDS, EVERY_SECONDS
from pinard_core.model.errors import PinardError
from pinard_core.system import processes

# The clock is looked at, since a timer stands still while a laptop sleeps. The first look is after start-up.
_LOOK_SECONDS = 10
_RETRY_SECONDS = 3600
_LONGEST_SECONDS = 3 * COLLECT_SECONDS


async def collect_forever(vignoble: Vignoble, say: Callable[[str], None]) -> None:
    stamp = vignoble.state / "last-gc"
    while True:
        await asyncio.sleep(_LOOK_SECONDS)
        try:
            # Until the first run, the day counts from the installation's first start.
            last = (stamp if stamp.exists() else vignoble.name_file).stat().st_mtime
            if abs(time.time() - last) >= EVERY_SECONDS:
                removed = await _collect(vignoble)
                stamp.touch()
                if removed:
                    say(f"gc: {removed}")
        except (PinardError, OSError) as error:
            say(f"gc failed, and is tried again in an hour: {error}")
            await asyncio.sleep(_RETRY_SECONDS)


async def _collect(vignoble: Vignoble) -> str:
    verb = ("gc", "--automatic", "--vignoble", str(vignoble.root))
    # Not under `nice`: beside busy agents it would starve, even while it holds a lock of git's.
    argv = [sys.executable, "-P", "-m", "pinard_core", *verb]
    done = await processes.run(argv, env=os.environ, within=_LONGEST_SECONDS, cwd=vignoble.root)
    if done.code:
        raise PinardError(done.errors.strip() or f"status {done.code}")
    return done.output.strip()
