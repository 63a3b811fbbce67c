"""The `agent` slot. Every agent speaks ACP, so a plugin is only what differs, as data."""

from typing import Any

from pinard_core.model.record import Record


class AgentProfile(Record):
    name: str
    command: tuple[str, ...]
    # Other programs that it needs on PATH, as a bridge needs the agent behind it.
    needs: tuple[str, ...] = ()
    # Variables set for the agent.
    env: dict[str, str] = {}
    # Variables that hold a JSON object, which is laid over the user's own. In its strings, `{folder}` is
    # the folder that holds `files` and the system prompt, `rules.md`.
    json_env: dict[str, dict[str, Any]] = {}
    # By name, the text of files that the agent is pointed to. `{folder}` works in `command` and `env` too.
    files: dict[str, str] = {}
    # Variables passed on from the host, as names or patterns such as `ANTHROPIC_*`.
    pass_env: tuple[str, ...] = ()
    # What to tell a person whose agent is missing, or is not signed in.
    install_hint: str = ""
    sign_in_hint: str = ""
    # Files and folders in a workspace that hold the agent's own settings. Editing them always asks.
    settings_paths: tuple[str, ...] = ()
    # The mode in which the agent asks before it acts.
    asking_mode: str = ""
    # Whether `session/new` takes a system prompt as `systemPrompt`.
    takes_system_prompt: bool = False
    # Or the key of its `_meta` that does. With neither, the prompt goes before the first message.
    system_prompt_meta: str = ""
    # Added to `command` to name the `{model}`. With none, it is chosen among those that the agent offers.
    model_arguments: tuple[str, ...] = ()
    # Whether it starts the MCP servers that `session/new` names.
    takes_mcp: bool = True
    # The `_meta`, or the mode, that makes a side question's conversation unable to change anything.
    # With neither, that conversation is held in an empty folder.
    fork_meta: dict[str, Any] = {}
    fork_mode: str = ""
    # What it cannot do, in whole sentences. A session's thread is told once.
    limits: tuple[str, ...] = ()
