"""Running checks side by side, so that one that hangs or breaks is only a finding."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points

from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import PinardError
from pinard_core.model.health import Finding, explained, failed

SECONDS = 20
LIVE_SECONDS = 55


@dataclass(frozen=True)
class Check:
    subject: str
    look: Callable[[], Awaitable[list[Finding]]]
    # For a failure that does not give its own.
    fix: str
    # In place of the usual deadline.
    seconds: float | None = None


async def run_all(checks: Iterable[Check], seconds: float = SECONDS) -> list[Finding]:
    each = await asyncio.gather(*(_run(check, check.seconds or seconds) for check in checks))
    return [finding for found in each for finding in found]


async def _run(check: Check, seconds: float) -> list[Finding]:
    try:
        async with asyncio.timeout(seconds):
            return await check.look()
    except TimeoutError:
        text, fix = f"There was no answer within {seconds:g} s.", check.fix
    except PinardError as error:
        text, fix = explained(error, check.fix)
    except (Exception, SystemExit) as error:  # noqa: BLE001 (other packages' code runs here)
        text, fix = f"The check broke: {type(error).__name__}: {error}", check.fix
    return [failed(check.subject, text, fix)]


async def run_to_end(checks: Iterable[Check], stop: asyncio.Event) -> list[Finding]:
    """Run checks that must clean up. Cancelling, as Ctrl-C does, only sets `stop`, and they still report."""
    running = asyncio.create_task(run_all(checks))
    while not running.done():
        try:
            await asyncio.wait([running])
        except asyncio.CancelledError:
            stop.set()
    return running.result()


def of_other_packages(vignoble: Vignoble) -> list[Check]:
    """The checks in the group `pinard.checkups`, each an `examine(vignoble) -> list[Finding]`."""
    return [
        Check(f"Checkup {point.name}", partial(_examine, point, vignoble), _mend(point))
        for point in _checkups()
    ]


def live_trials(vignoble: Vignoble, stop: asyncio.Event) -> list[Check]:
    """The `try_live(vignoble, stop)` of each checkup's module that has one."""
    return [
        Check(f"Live {point.name}", partial(_try_live, point, vignoble, stop), _mend(point), LIVE_SECONDS)
        for point in _checkups()
    ]


def _checkups() -> list[EntryPoint]:
    return sorted(entry_points(group="pinard.checkups"), key=lambda point: point.name)


def _mend(point: EntryPoint) -> str:
    return f"Upgrade, reinstall or remove the package that provides {point.value}."


async def _try_live(point: EntryPoint, vignoble: Vignoble, stop: asyncio.Event) -> list[Finding]:
    trial = getattr(import_module(point.module), "try_live", None)
    return [Finding.model_validate(one) for one in await trial(vignoble, stop)] if trial else []


async def _examine(point: EntryPoint, vignoble: Vignoble) -> list[Finding]:
    found = point.load()(vignoble)
    return [Finding.model_validate(one) for one in (await found if inspect.isawaitable(found) else found)]
