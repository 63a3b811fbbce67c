"""Other packages' checks: the group `pinard.checkups`, each an `examine(vignoble) -> list[Finding]`."""

import inspect
from functools import partial
from importlib.metadata import EntryPoint, entry_points

from pinard_core.app.doctor.checks import Check
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.health import Finding


def checks(vignoble: Vignoble) -> list[Check]:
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
