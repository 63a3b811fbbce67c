"""The supervisor as a process of its own: its signals, and its passing into a new version."""

import asyncio
import contextlib
import os
import signal
import sys
import traceback
from collections.abc import Callable

from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import PinardError
from pinard_core.supervisor import pids, upgrade
from pinard_core.supervisor.output import COMBINED, Log
from pinard_core.supervisor.run import supervised
from pinard_core.supervisor.upgrade import Installation, Upgraded
from pinard_core.system.service import first, serve


def supervise(
    vignoble: Vignoble, show: Callable[[str], None], on_ready: Callable[[], None] | None = None
) -> None:
    """Supervise until signalled. With `on_ready` someone is waiting, so a failure to start ends it."""
    try:
        serve(_until_upgraded(vignoble, show, on_ready))
    except Upgraded:
        argv = [sys.executable, "-P", "-m", "pinard_core", "up", "--vignoble", str(vignoble.root)]
        # Until the new process has its handler, the signal would end it.
        signal.signal(upgrade.SIGNAL, signal.SIG_IGN)
        os.execv(argv[0], argv)
    except Exception as error:
        # Detached, it has nowhere else to say why it ended.
        if vignoble.logs.is_dir() and not isinstance(error, pids.Taken):
            with contextlib.closing(Log(vignoble, COMBINED)) as log:
                why = str(error) if isinstance(error, PinardError) else traceback.format_exc()
                for line in why.splitlines():
                    log.write(line)
        raise


async def _until_upgraded(
    vignoble: Vignoble, show: Callable[[str], None], on_ready: Callable[[], None] | None
) -> None:
    # A closed terminal stops it as SIGTERM does, except under nohup.
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, signal.raise_signal, signal.SIGTERM)
    installation, asked = Installation(), asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(upgrade.SIGNAL, asked.set)
    async with supervised(vignoble, show, patient=not on_ready) as notices:
        if on_ready:
            on_ready()
        renewed = await first(asked.wait(), installation.replaced(vignoble, notices.say))
        notices.say(
            upgrade.BEGUN if renewed else "A new version is installed. Starting it; workers carry on."
        )
        raise Upgraded
