"""The daemon as a process, with its lock and this machine's host."""

import sys
from pathlib import Path

from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import last_good
from pinard_core.daemon.run import run
from pinard_core.host.lock import sole_host
from pinard_core.model.errors import ConfigError
from pinard_core.system.service import announce_ready, serve


async def _run_alone(vignoble: Vignoble) -> None:
    config = last_good.load(vignoble).config
    taken = f"Another daemon is running in {vignoble.root}."
    async with sole_host(vignoble, "daemon.lock", if_taken=taken) as host:
        for runtime in {vigne.runtime for vigne in config.vignes.values()}:
            await host.warm(runtime)
        host.tidy(config.vignes)
        await run(vignoble, config, host, announce_ready)


def main() -> None:
    try:
        found = Vignoble(Path(sys.argv[1]))
        serve(_run_alone(found), found.env)
    except ConfigError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
