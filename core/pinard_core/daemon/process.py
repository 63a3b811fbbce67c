"""The daemon as a process, with its lock and this machine's host."""

import contextlib
import sys
from pathlib import Path

from filelock import FileLock, Timeout

from pinard_core.config import last_good
from pinard_core.config.vignoble import Vignoble
from pinard_core.daemon.run import run
from pinard_core.host.local import LocalHost
from pinard_core.model.errors import ConfigError
from pinard_core.service import announce_ready, serve


async def _run_alone(vignoble: Vignoble) -> None:
    config = last_good.load(vignoble).config
    async with contextlib.AsyncExitStack() as stack:
        vignoble.state.mkdir(mode=0o700, exist_ok=True)
        try:
            stack.enter_context(FileLock(vignoble.state / "daemon.lock", timeout=5))
        except Timeout:
            raise ConfigError(f"Another daemon is running in {vignoble.root}.") from None
        host = LocalHost(vignoble)
        stack.push_async_callback(host.close)
        for runtime in {vigne.runtime for vigne in config.vignes.values()}:
            await host.warm(runtime)
        await run(vignoble, config, host, announce_ready)


def main() -> None:
    try:
        found = Vignoble(Path(sys.argv[1]))
        serve(_run_alone(found), found.env)
    except ConfigError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
