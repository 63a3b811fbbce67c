"""Each agent: installed, and speaking ACP. It gets no prompt, so the check costs nothing."""

import secrets
import tempfile
from functools import partial
from pathlib import Path

from pinard_core.app.doctor.checks import Check
from pinard_core.config.schema import Config, Shared
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import ConfigError, PinardError
from pinard_core.model.health import Finding, explained, failed, ok, warning
from pinard_core.plugins.installed_agents import installed
from pinard_core.sandbox.environment import agent_environment
from pinard_core.system.processes import MARKER
from pinard_core.worker.acp.agent import Agent

_FIX = "Run its `command` by hand, with any flag that turns on ACP, and mend that command in vignes.yaml."


def checks(vignoble: Vignoble, config: Config) -> list[Check]:
    defaults: dict[str, Shared] = {}
    for vigne in config.vignes.values() or [config]:
        defaults.setdefault(vigne.agent or _first_installed(vignoble, config), vigne)
    return [
        Check(_subject(name), partial(_examine, vignoble, config, name, defaults.get(name)), _FIX)
        for name in dict.fromkeys([*defaults, *config.agents])
    ]


def _subject(name: str) -> str:
    return f"Agent {name}".strip()


def _first_installed(vignoble: Vignoble, config: Config) -> str:
    try:
        return installed("", config.agents, vignoble.env, vignoble.root, config.plugins).name
    except ConfigError:
        # The check of the unnamed agent then says which it looked for.
        return ""


async def _examine(vignoble: Vignoble, config: Config, name: str, vigne: Shared | None) -> list[Finding]:
    # An agent that is no vigne's own stops only the spawns that name it.
    wrong = failed if vigne else warning
    try:
        profile = installed(name, config.agents, vignoble.env, vignoble.root, config.plugins)
    except ConfigError as error:
        return [wrong(_subject(name), *explained(str(error), _FIX))]
    env = agent_environment(vignoble.env, profile, vigne or config) | {MARKER: secrets.token_hex(16)}
    agent = Agent(profile, env)
    with tempfile.TemporaryDirectory(prefix="pinard-doctor-") as folder:
        try:
            await agent.start(folder, Path(folder))
        except PinardError as error:
            return [wrong(_subject(name), f"It failed ACP's initialize: {error}", _FIX)]
        finally:
            await agent.stop()
    return [ok(_subject(name), f"{profile.command[0]} answers ACP's initialize.")]
