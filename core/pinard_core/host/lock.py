"""One process at a time may act on a folder's workers."""

import contextlib
from collections.abc import AsyncIterator

from filelock import FileLock, Timeout

from pinard_core.config.vignoble import Vignoble
from pinard_core.host.local import LocalHost
from pinard_core.model.errors import ConfigError


@contextlib.asynccontextmanager
async def sole_host(home: Vignoble, lock: str, *, if_taken: str) -> AsyncIterator[LocalHost]:
    async with contextlib.AsyncExitStack() as stack:
        home.state.mkdir(mode=0o700, exist_ok=True)
        try:
            stack.enter_context(FileLock(home.state / lock, timeout=5))
        except Timeout:
            raise ConfigError(if_taken) from None
        host = LocalHost(home)
        stack.push_async_callback(host.close)
        yield host
