"""python -m benchmarks.first_try [--init-only] SOURCE...

Each SOURCE is pypi:NAME, npm:NAME or a folder. `pinard init` runs on this machine's network. The rest runs
with a loopback only, and a proxy to the hosts that `init` wrote. `scripts/test --agents` installs the agent.
"""

import argparse
import asyncio
import os
import shutil
import sys
import time
from fnmatch import fnmatchcase
from pathlib import Path

import yaml

from benchmarks.first_try import relay
from benchmarks.first_try.job import first_task
from benchmarks.first_try.sources import check_in
from benchmarks.rig import scratch_site
from pinard_core.sandbox.environment import CERTIFICATES
from tests.support.site import Site

_MACHINE = (*CERTIFICATES, "PIP_CERT", "PIP_*INDEX_URL", "UV_*INDEX*", "npm_config_registry", "RUSTUP_HOME")
_PASSED = "The tests ran, and pass"


def _as_a_user(site: Site) -> None:
    site.env |= {
        name: value for name, value in os.environ.items() if any(fnmatchcase(name, one) for one in _MACHINE)
    }
    # Pinard's own environment has pytest and uv, which a user's machine may not.
    own = str(Path(sys.executable).parent)
    site.env["PATH"] = os.pathsep.join(one for one in site.env["PATH"].split(os.pathsep) if one != own)


async def _outside(source: str, init_only: bool) -> bool:
    async with scratch_site() as site:
        _as_a_user(site)
        check_in(site, source)
        started = time.monotonic()
        said = (await site.pinard("init", site.repo)).out
        print(
            f"== {source}: init took {time.monotonic() - started:.0f} s\n{said.partition('Wrote /')[0]}",
            flush=True,
        )
        if init_only or _PASSED not in said:
            return _PASSED in said
        hosts = yaml.safe_load((site.root / "vignes.yaml").read_text())["vignes"]["api"].get("network", ())
        flags = ["--net", *(["--map-root-user"] if os.getuid() else [])]
        command = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable, "-m", __package__]
        started = time.monotonic()
        async with await relay.outside(site.folder / "proxy", hosts):
            job = await asyncio.create_subprocess_exec("unshare", *flags, *command, "--inside", site.folder)
            merged = await job.wait() == 0
        result = "merged with one click" if merged else "FAILED"
        print(f"== {source}: {result}, in {time.monotonic() - started:.0f} s", flush=True)
        return merged


async def _inside(folder: Path) -> None:
    async with scratch_site() as site, await relay.inside(folder / "proxy") as proxy:
        _as_a_user(site)
        shutil.rmtree(site.repo)
        site.repo = folder / site.repo.name
        shutil.copy(folder / site.root.name / "vignes.yaml", site.root)
        address = f"http://127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
        site.env |= {"HTTPS_PROXY": address, "NO_PROXY": "localhost,127.0.0.1"}
        await first_task(site)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("sources", nargs="+", metavar="SOURCE")
    parser.add_argument("--init-only", action="store_true", help="stop after `pinard init`")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        asyncio.run(_inside(Path(options.sources[0])))
        return
    worked = [asyncio.run(_outside(source, options.init_only)) for source in options.sources]
    print(f"{sum(worked)} of {len(worked)} worked.")
    sys.exit(not all(worked))


if __name__ == "__main__":
    main()
