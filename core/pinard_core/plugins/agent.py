"""The `agent` slot. Every agent speaks ACP, so a plugin is only what differs, as data."""

from typing import Any

from pinard_core.model.record import Record


class AgentProfile(Record):
    name: str
    command: tuple[str, ...]
    # Variables set for the agent.
    env: dict[str, str] = {}
    # Variables passed on from the host, as names or patterns such as `ANTHROPIC_*`.
    pass_env: tuple[str, ...] = ()
    # What to tell a person whose agent is missing, or is not signed in.
    install_hint: str = ""
    sign_in_hint: str = ""
    # Files and folders in a workspace that hold the agent's own settings. Editing them always asks.
    settings_paths: tuple[str, ...] = ()
    # The mode in which the agent asks before it acts.
    asking_mode: str = ""
    # Whether `session/new` takes a system prompt. If not, it goes before the first message.
    takes_system_prompt: bool = False
    # The `_meta` that makes a fork for a side question unable to change anything.
    fork_meta: dict[str, Any] = {}
