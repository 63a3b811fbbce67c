"""What every forge does alike about branches."""

from collections.abc import Awaitable, Callable

from pinard_core.model.errors import ConfigError
from pinard_core.plugins.forges.common.failures import Rejected


def no_default(repo: str, name: str) -> ConfigError:
    return ConfigError(f"{repo} has no branch '{name}'. Push it, or set `default_branch`.")


async def ensure(
    name: str, find: Callable[[str], Awaitable[object]], make: Callable[[], Awaitable[object]]
) -> None:
    if await find(name):
        return
    try:
        await make()
    except Rejected:
        # Two spawns may want the same new branch.
        if not await find(name):
            raise
