"""Refusing an agent that cannot be held to reading."""

import asyncio
import contextlib

from pinard_core.daemon.context import Daemon
from pinard_core.model.errors import ConfigError, Refused
from pinard_core.plugins.installed_agents import profile_of


async def check_can_be_held(daemon: Daemon, agent: str, *, sandboxed: bool) -> None:
    """Refuse an agent that edits without asking, unless a sandbox will stop it."""
    if sandboxed:
        return
    config = daemon.config
    # Only another machine may know the agent.
    with contextlib.suppress(ConfigError):
        env = daemon.vignoble.env
        if (await asyncio.to_thread(profile_of, agent, config.agents, config.plugins, env)).edits_unasked:
            raise Refused(
                f"The agent {agent} can edit files without asking, and this project has no sandbox, so "
                "Pinard cannot hold it to reading. Choose another agent, or see docs/sandbox.md."
            )
