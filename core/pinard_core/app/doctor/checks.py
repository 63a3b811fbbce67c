"""Running checks side by side, so that one that hangs or breaks is only a finding."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import EntryPoint, entry_points

from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import PinardError
from pinard_core.model.health import Finding, explained, failed

SECONDS = 20


@dataclass(frozen=True)
class Check:
    subject: str
    look: Callable[[], Awaitable[list[Finding]]]
    # For a failure that does not give its own.
    fix: str


async def run_all(checks: Iterable[Check], seconds: float = SECONDS) -> list[Finding]:
    each = await asyncio.gather(*(_run(check, seconds) for check in checks))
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


def of_other_packages(vignoble: Vignoble) -> list[Check]:
    """The checks in the group `pinard.checkups`, each an `examine(vignoble) -> list[Finding]`."""
    return [
        Check(
            f"Checkup {point.name}",
            partial(_examine, point, vignoble),
            f"Upgrade, reinstall or remove the package that provides {point.value}.",
        )
        for point in sorted(entry_points(group="pinard.checkups"), key=lambda point: point.name)
    ]


async def _examine(point: EntryPoint, vignoble: Vignoble) -> list[Finding]:
    found = point.load()(vignoble)
    return [Finding.model_validate(one) for one in (await found if inspect.isawaitable(found) else found)]
