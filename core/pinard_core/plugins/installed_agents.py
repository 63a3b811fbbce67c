"""From an agent's name and the user's settings to a program on this machine."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from pinard_core.config.agent_profile import AgentProfile
from pinard_core.config.plugins import Plugins
from pinard_core.config.schema import AgentSettings
from pinard_core.model.errors import ConfigError
from pinard_core.plugins import registry


def profile_of(
    name: str,
    agents: Mapping[str, AgentSettings],
    plugins: Plugins = registry.NONE,
    env: Mapping[str, str] | None = None,
) -> AgentProfile:
    settings = agents.get(name, AgentSettings())
    if settings.command and name not in registry.names("agent") and name not in plugins:
        base = AgentProfile(name=name, command=settings.command)
    elif registry.has("agent", name, plugins):
        base = registry.agent(name, plugins, env or {})
    elif name not in agents:
        raise registry.unknown("agent", name, plugins, agents)
    else:
        raise ConfigError(f"The agent '{name}' has no command. Set `agents.{name}.command` in vignes.yaml.")
    return base.but(
        command=settings.command or base.command,
        env=base.env | settings.env,
        pass_env=(*base.pass_env, *settings.pass_env),
    )


def installed(
    name: str,
    agents: Mapping[str, AgentSettings],
    env: Mapping[str, str],
    root: Path,
    plugins: Plugins = registry.NONE,
) -> AgentProfile:
    """The named agent, or else the first that is installed, with its program as an absolute path."""
    for candidate in [name] if name else _names(agents):
        profile = profile_of(candidate, agents, plugins, env)
        program, *arguments = profile.command
        wanted = str(root / Path(program).expanduser()) if "/" in program else program
        if found := shutil.which(wanted, path={**env, **profile.env}.get("PATH")):
            return profile.but(command=(str(Path(found).absolute()), *arguments))
    if name:
        raise ConfigError(
            f"The agent '{name}' is not installed: there is no program `{program}`. {_fix(profile)}"
        )
    first, *others = _names(agents)
    raise ConfigError(
        f"No agent is installed. Pinard tries {first} first. {_fix(profile_of(first, agents))} "
        f"It also looked for {', '.join(others)}: see docs/agents.md."
    )


def _fix(profile: AgentProfile) -> str:
    return profile.install_hint or f"Install it, or mend `agents.{profile.name}.command` in vignes.yaml."


def _names(agents: Mapping[str, AgentSettings]) -> list[str]:
    return list(dict.fromkeys([*registry.names("agent"), *agents]))
