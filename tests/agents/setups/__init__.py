"""One module for each real agent, named after it. Its `set_up(model, home)` plays the agent's user.

It points the agent at the scripted model, and leaves all that Pinard must arrange to Pinard.
"""

import importlib
import json
import pkgutil
import re
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from tests.support.paths import CHECKOUT

TOOLS = CHECKOUT / ".tools"
NAMES = [module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__)]


@dataclass(frozen=True)
class Setup:
    # The environment of `pinard up`, so the profile's `pass_env` must let these through.
    env: dict[str, str]
    # A model other than the agent's default, as a person names it, and as the provider then sees it.
    model: str
    provider_model: str
    # Folders to put on PATH, where the profile's own command must be found.
    path: list[Path] = field(default_factory=lambda: [TOOLS / "agents/node_modules/.bin"])
    # `agents.NAME` in vignes.yaml.
    settings: dict = field(default_factory=dict)
    # Whether the rules arrive in the system prompt, and not with the first message.
    system_prompt: bool = True
    # Whether it reports a cost beside its tokens.
    cost: bool = False
    # Whether an unknown model stops the start. If not, it is the provider that refuses it.
    lists_models: bool = True


def load(name, model, home):
    if not TOOLS.exists():
        pytest.fail("The agents are not installed: use `scripts/test --agents`.")
    return importlib.import_module(f"{__name__}.{name.replace('-', '_')}").set_up(model, home)


def as_installed(setup, home):
    """Turn its telemetry and checks for updates back on."""
    quieting = re.compile("DISABLE_|TELEMETRY|OFFLINE|UPDATE|VERSION_CHECK|COST_MAP|analytics|features", re.I)
    for variables in (setup.env, setup.settings.get("env", {})):
        for name in list(filter(quieting.search, variables)):
            del variables[name]
    for file in home.glob(".*/config.toml"):
        save(file, "".join(line for line in file.read_text().splitlines(True) if not quieting.search(line)))
    for file in home.glob(".gemini/settings.json"):
        save(file, {key: json.loads(file.read_text())[key] for key in ("model", "security")})


def save(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content if isinstance(content, str) else json.dumps(content))
