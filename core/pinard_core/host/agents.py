"""From an agent's name and the user's settings to a program on this machine."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from pinard_core.config.schema import AgentSettings
from pinard_core.model.errors import ConfigError
from pinard_core.model.names import unknown
from pinard_core.plugins import registry
from pinard_core.plugins.agent import AgentProfile


def profile_of(name: str, agents: Mapping[str, AgentSettings]) -> AgentProfile:
    settings = agents.get(name, AgentSettings())
    if name in registry.names("agent"):
        base = registry.load("agent", name)
    elif name not in agents:
        raise unknown("agent", name, _names(agents))
    elif settings.command:
        base = AgentProfile(name=name, command=settings.command)
    else:
        raise ConfigError(f"The agent '{name}' has no command. Set `agents.{name}.command` in vignes.yaml.")
    return base.but(
        command=settings.command or base.command,
        env=base.env | settings.env,
        pass_env=(*base.pass_env, *settings.pass_env),
    )


def installed(
    name: str, agents: Mapping[str, AgentSettings], env: Mapping[str, str], root: Path
) -> AgentProfile:
    """The named agent, or else the first that is installed, with its program as an absolute path."""
    problems = []
    for candidate in [name] if name else _names(agents):
        profile = profile_of(candidate, agents)
        program, *arguments = profile.command
        wanted = str(root / Path(program).expanduser()) if "/" in program else program
        if found := shutil.which(wanted, path={**env, **profile.env}.get("PATH")):
            return profile.but(command=(str(Path(found).absolute()), *arguments))
        fix = profile.install_hint or f"Install it, or mend `agents.{candidate}.command` in vignes.yaml."
        problems.append(f"The agent '{candidate}' is not installed: there is no program `{program}`. {fix}")
    raise ConfigError("\n".join(problems))


def _names(agents: Mapping[str, AgentSettings]) -> list[str]:
    return list(dict.fromkeys([*registry.names("agent"), *agents]))
