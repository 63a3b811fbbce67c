"""Real agents, as `scripts/test --agents` installs them, pointed at the scripted model."""

import os
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from tests.standins.model import Model

TOOLS = Path(__file__).resolve().parents[2] / ".tools"


@dataclass(frozen=True)
class Installed:
    command: list[str]
    env: dict[str, str]  # The whole environment: inherit nothing beside it.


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
def clean_env(loopback_only, tmp_path_factory):
    return {
        "HOME": str(tmp_path_factory.mktemp("home")),
        "TMPDIR": str(tmp_path_factory.mktemp("tmp")),
        "PATH": f"{TOOLS / 'bin'}:{os.defpath}",
        "LANG": "C.UTF-8",
    }


def npm_agent(name):
    script = TOOLS / "agents/node_modules/.bin" / name
    if not script.exists():
        pytest.fail(f"{name} is not installed: use `scripts/test --agents`.")
    return [str(TOOLS / "bin/node"), str(script)]


@pytest.fixture
def claude_code(model, clean_env):
    env = {
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_API_KEY": model.key,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_ERROR_REPORTING": "1",
        "DISABLE_TELEMETRY": "1",
    }
    return Installed(npm_agent("claude-agent-acp"), clean_env | env)
