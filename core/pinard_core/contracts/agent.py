"""What every `agent` plugin does. The handshake sends no prompt, so it costs nothing."""

import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Protocol

import pytest

from pinard_core.config.agent_profile import AgentProfile
from pinard_core.config.schema import Shared
from pinard_core.sandbox.environment import agent_environment
from pinard_core.system.processes import MARKER, family
from pinard_core.worker.acp.agent import Agent

# A pattern in `pass_env` that is too wide would hand these over.
_NOT_AN_AGENTS = ("GITHUB_TOKEN", "GH_TOKEN", "GITLAB_TOKEN", "GITEA_TOKEN", "SSH_AUTH_SOCK", "UNRELATED")


class AgentDriver(Protocol):
    profile: AgentProfile
    # The installed program, in place of the profile's `command`. Empty: the handshake is skipped.
    command: Sequence[str]
    # Its whole environment, with a scratch HOME and dummy keys.
    env: Mapping[str, str]


class AgentContract:
    def test_the_profile_can_be_sent_to_a_worker_and_tells_how_to_install(self, driver: AgentDriver) -> None:
        profile = driver.profile
        assert AgentProfile.model_validate_json(profile.encode()) == profile
        assert profile.name and profile.command and profile.install_hint
        assert not profile.model_arguments or "{model}" in "".join(profile.model_arguments)
        for path in map(PurePosixPath, (*profile.settings_paths, *profile.files)):
            assert not path.is_absolute() and ".." not in path.parts

    def test_the_agent_gets_no_forges_credential(self, driver: AgentDriver) -> None:
        given = agent_environment(dict.fromkeys(_NOT_AN_AGENTS, "hush"), driver.profile, Shared())
        assert "hush" not in given.values()

    @pytest.mark.asyncio
    async def test_the_program_speaks_acp_and_stops(self, driver: AgentDriver, tmp_path: Path) -> None:
        if not driver.command:
            pytest.skip(f"The driver gives no program for {driver.profile.name}.")
        marker, profile = secrets.token_hex(16), driver.profile.but(command=tuple(driver.command))
        agent = Agent(profile, {**driver.env, **profile.env, MARKER: marker})
        try:
            await agent.start(str(tmp_path), tmp_path)
            assert await agent.open("new", str(tmp_path), profile.asking_mode)
        finally:
            await agent.stop()
        assert not family(marker=marker)
