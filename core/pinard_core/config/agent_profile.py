"""The `agent` slot. Every agent speaks ACP, so a plugin is only what differs, as data."""

from typing import Any, Literal

from pinard_core.model.record import Record

RULES_FILE = "rules.md"
# How a request gives its command: in its input, there but at times quoted as one word, or only as its title.
CommandForm = Literal["input", "quoted", "title"]


class AgentProfile(Record):
    name: str
    command: tuple[str, ...]
    # The module that speaks ACP for an agent that does not. It is given `command` as its arguments.
    bridge: str = ""
    # Variables set for the agent.
    env: dict[str, str] = {}
    # Variables that hold a JSON object, which is laid over the user's own.
    json_env: dict[str, dict[str, Any]] = {}
    # By name, the text of files that the agent is pointed to. In `command`, `env` and `json_env`, `{folder}`
    # stands for their folder, which lasts as long as the session.
    files: dict[str, str] = {}
    # Variables passed on from the host, as names or patterns such as `ANTHROPIC_*`.
    pass_env: tuple[str, ...] = ()
    # What to tell a person whose agent is missing, or is not signed in.
    install_hint: str = ""
    sign_in_hint: str = ""
    # Files and folders in a workspace that hold the agent's own settings. Editing them always asks.
    settings_paths: tuple[str, ...] = ()
    # What a sandbox gets of the user's home: settings that it cannot change, and a sign-in that it can renew.
    home_settings: tuple[str, ...] = ()
    home_sign_in: tuple[str, ...] = ()
    # Like the settings, except that a base URL in one opens no host.
    home_notes: tuple[str, ...] = ()
    # For each such part of the home that a variable can move: `VARIABLE`, or `VARIABLE/NAME`.
    home_moved_by: dict[str, str] = {}
    # What a sandbox lets it reach, besides any base URL in its settings. With none, every host asks.
    model_hosts: tuple[str, ...] = ()
    # Its telemetry and checks for updates, which are refused with no ask.
    quiet_hosts: tuple[str, ...] = ()
    # Variables set in a sandbox, where its program is read-only: those that stop it looking for updates.
    sandbox_env: dict[str, str] = {}
    # The mode, or the `_meta` of `session/new`, with which the agent asks before it acts.
    asking_mode: str = ""
    # The mode that turns its own sandbox off, if that cannot work within Pinard's.
    open_mode: str = ""
    asking_meta: dict[str, Any] = {}
    # It edits its workspace unasked even so, and only a sandbox can hold it to reading.
    edits_unasked: bool = False
    command_form: CommandForm = "input"
    # How it takes a system prompt: as `systemPrompt` in `session/new`, at a path in that call's `_meta`,
    # or from `RULES_FILE` in `{folder}`. With none of these, the prompt goes before the first message.
    takes_system_prompt: bool = False
    system_prompt_meta: tuple[str, ...] = ()
    reads_rules_file: bool = False
    # Added to `command` to name the `{model}`. With none, it is chosen among those that the agent offers.
    model_arguments: tuple[str, ...] = ()
    # Whether it starts the MCP servers that `session/new` names.
    takes_mcp: bool = True
    # The `_meta`, or the mode, that makes a side question's conversation unable to change anything.
    # With neither, that conversation is held in an empty folder.
    fork_meta: dict[str, Any] = {}
    fork_mode: str = ""
    # False if a fork is unsafe or unreliable. A side question then gets the transcript.
    may_fork: bool = True
    # False if the tokens in a prompt's result are not those of the whole turn.
    counts_tokens: bool = True
    # True if the cost that a fork reports leaves out that of the turns that it copied.
    counts_fork_cost: bool = False
    # A prompt that it answers without its model, and a pattern whose groups add up to its tokens so far.
    usage_command: str = ""
    usage_pattern: str = ""
    # What it cannot do, in whole sentences. A session's thread is told once.
    limits: tuple[str, ...] = ()
