"""Whether Pinard can take a command now, found by trying what a command needs."""

import asyncio
from dataclasses import dataclass

from pinard_core.daemon.context import Daemon
from pinard_core.model.errors import PinardError
from pinard_core.model.health import Health
from pinard_core.system import disk_space

_BUS_SECONDS = 2


@dataclass(frozen=True)
class Checkup:
    # Why no command can be served, by what has failed: `bus` or `disk`.
    failures: dict[str, str]
    # What each component says of itself. These stop some of the work, and no restart mends them.
    components: list[Health]

    @property
    def report(self) -> dict[str, object]:
        problems = [
            {"component": health.component, "text": text}
            for health in self.components
            for text in health.problems.values()
        ]
        status = "failing" if self.failures else "degraded" if problems else "ok"
        return {"status": status, "failures": self.failures, "problems": problems}


async def examine(daemon: Daemon) -> Checkup:
    failures, components = {}, []
    if lack := await asyncio.to_thread(disk_space.lack, daemon.vignoble.state):
        failures["disk"] = lack
    try:
        async with asyncio.timeout(_BUS_SECONDS):
            components = await daemon.bus.health()
    except PinardError as error:
        failures["bus"] = daemon.redact(str(error))
    except TimeoutError:
        failures["bus"] = f"The bus has not answered in {_BUS_SECONDS} s."
    return Checkup(failures, components)
