"""The built-in profiles. Their programs run only under `scripts/test --agents`."""

import os
from types import SimpleNamespace

import pytest

from pinard_core.config.agent_profile import AgentProfile
from pinard_core.contracts.agent import AgentContract
from pinard_core.plugins import registry
from tests.standins import puppet


class TestProfile(AgentContract):
    test_the_program_speaks_acp_and_stops = None

    @pytest.fixture(params=registry.names("agent"))
    def driver(self, request):
        return SimpleNamespace(profile=registry.load("agent", request.param))


class TestPuppet(AgentContract):
    @pytest.fixture
    def driver(self, tmp_path):
        profile = AgentProfile(name="puppet", command=("puppet",), install_hint="It is in tests/standins.")
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
        return SimpleNamespace(profile=profile, command=puppet.command(), env=env)
