"""Stopping what this process did not start."""

import asyncio

from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import PinardError
from pinard_core.model.sessions import Session
from pinard_core.supervisor import pids, restart_loop
from pinard_core.supervisor.components import BUS
from pinard_core.system import processes
from pinard_core.system.service import pauses

# Time for it to stop the components, and then the bus.
_SUPERVISOR_SECONDS = 2 * restart_loop.GRACE_SECONDS + 2
_LOCK_SECONDS = 30


async def down(vignoble: Vignoble, *, workers: bool = True) -> None:
    """Return once the supervisor, its components and, unless they are spared, the workers are gone."""
    deadline = asyncio.get_running_loop().time() + _LOCK_SECONDS
    for pause in pauses():
        if supervisor := pids.alive(vignoble).get(pids.UP):
            await processes.stop([supervisor], _SUPERVISOR_SECONDS)
        try:
            with pids.exclusive(vignoble):
                await stop_components(vignoble)
                pids.forget_supervisor(vignoble)
                if workers:
                    await stop_workers(vignoble)
                return
        except pids.Taken:
            # By another `down`, or by an `up` that has not recorded its pid yet.
            if asyncio.get_running_loop().time() > deadline:
                raise
            await asyncio.sleep(pause)


async def stop_components(vignoble: Vignoble) -> None:
    """Stop the components that a killed supervisor left, the bus last. The caller holds the lock."""
    left = pids.alive(vignoble)
    for group in (left.keys() - {BUS, pids.UP}, left.keys() & {BUS}):
        await processes.stop([left[name] for name in group], restart_loop.GRACE_SECONDS)


async def stop_workers(vignoble: Vignoble) -> None:
    """Stop every worker, as on purpose, so that the daemon resumes their sessions when it next runs."""
    # Imported here because a supervisor seldom needs them, and would hold their memory for good.
    from pinard_core.client.records import saved_records
    from pinard_core.host.local import LocalHost

    host = LocalHost(vignoble)
    stops = [host.stop(session) for session in saved_records(vignoble, Session, ended=False)]
    # One worker that cannot be stopped must not spare the others.
    if failures := [error for error in await asyncio.gather(*stops, return_exceptions=True) if error]:
        raise PinardError("\n".join(map(str, failures))) from failures[0]
