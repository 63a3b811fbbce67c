"""Whether a project's code is confined on this machine."""

from collections.abc import Mapping

from pinard_core.config.schema import Shared
from pinard_core.model.errors import Refused
from pinard_core.model.hosts import is_sandboxed
from pinard_core.sandbox.selftest import obstacle


async def confines(settings: Shared, env: Mapping[str, str]) -> bool:
    """Whether to confine. `sandbox: true` says yes even where it cannot be had, and `require` refuses."""
    return is_sandboxed(settings.confinement, able=not (settings.confinement and await obstacle(env)))


async def require(env: Mapping[str, str]) -> None:
    if cause := await obstacle(env):
        raise Refused(f"{cause} Or set `sandbox: false` in vignes.yaml, and spawn a new session.")
