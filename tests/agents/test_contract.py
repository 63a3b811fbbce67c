"""The slot's contract, on the real programs."""

import os
from types import SimpleNamespace

import pytest

from pinard_core.contracts.agent import AgentContract
from pinard_core.plugins.installed_agents import installed
from tests.agents import setups

pytestmark = pytest.mark.agents


class TestRealAgent(AgentContract):
    @pytest.fixture(params=setups.NAMES)
    def driver(self, request, model, tmp_path_factory):
        home = tmp_path_factory.mktemp("home")
        setup = setups.load(request.param, model, home)
        ours = os.pathsep.join(map(str, [*setup.path, setups.TOOLS / "bin"]))
        profile = installed(request.param, {}, {"PATH": ours}, home)
        env = {"HOME": str(home), "PATH": f"{ours}:{os.defpath}", "LANG": "C.UTF-8"}
        env |= setup.env | setup.settings.get("env", {})
        return SimpleNamespace(profile=profile, command=profile.command, env=env)
