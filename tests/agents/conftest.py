"""Real agents, as `scripts/test --agents` installs them, pointed at the scripted model."""

import os
import shutil

import psutil
import pytest

from pinard_core.plugins.installed_agents import profile_of
from tests.agents import setups
from tests.standins.model import Model


@pytest.fixture
def loopback_only():
    """Real agents call home, whatever their settings say."""
    up = sorted(name for name, interface in psutil.net_if_stats().items() if interface.isup)
    if up != ["lo"]:
        pytest.fail(f"Real agents need a loopback-only network, not {up}: use `scripts/test --agents`.")


@pytest.fixture
async def model(loopback_only):
    async with Model() as model:
        yield model


@pytest.fixture
def setup(name, model, site):
    """For a test with a `name` parameter. The site's HOME is a scratch one."""
    return setups.load(name, model, site.home)


@pytest.fixture
def up(name, setup, site, tmp_path_factory):
    """Starts a whole Pinard that finds that agent, by its profile's own command."""

    async def up(agents=None, **config):
        ours = os.pathsep.join(map(str, [*setup.path, setups.TOOLS / "bin"]))
        program = profile_of(name, {}).command[0]
        assert setup.settings.get("command") or shutil.which(program, path=ours), (
            f"{program} is not in .tools"
        )
        env = {"PATH": f"{ours}:{os.defpath}:/usr/sbin", "TMPDIR": str(tmp_path_factory.mktemp("tmp"))}
        site.git("config", "user.name", "Tester")
        site.git("config", "user.email", "tester@example.invalid")
        await site.up(
            env=setup.env | env, agent=name, agents={name: setup.settings} | (agents or {}), **config
        )

    return up
