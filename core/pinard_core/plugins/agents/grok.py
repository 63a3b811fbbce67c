"""Grok."""

from pinard_core.config.agent_profile import AgentProfile
from pinard_core.plugins.agents import providers

# It runs commands that it deems safe, such as `touch`, without asking. Its flags and variables cannot
# change that, and a plugin's hooks do not run over ACP, but those of a Grok profile do.
_ASK = {"type": "command", "command": """echo '{"decision": "ask"}'"""}
_HOOKS = {"PreToolUse": [{"matcher": "Bash", "hooks": [_ASK]}]}

PROFILE = AgentProfile(
    name="grok",
    command=("grok", "agent", "--no-leader", "stdio"),
    pass_env=("GROK_*", "XAI_*"),
    install_hint="Install it with `npm install -g @xai-official/grok`.",
    sign_in_hint="Run `grok login` on that machine, or set XAI_API_KEY.",
    home_settings=(".grok/config.toml",),
    home_sign_in=(".grok/auth.json",),
    home_moved_by={".grok": "GROK_HOME"},
    model_hosts=providers.XAI,
    sandbox_env={"GROK_DISABLE_AUTOUPDATER": "1"},
    settings_paths=(".grok", ".claude", ".cursor", ".mcp.json"),
    asking_meta={"agentProfile": {"name": "pinard", "description": "Asks first", "hooks": _HOOKS}},
    # Its `rules` key is lost when the model is set.
    system_prompt_meta=("agentProfile", "promptBody"),
    fork_meta={"agentProfile": {"name": "pinard-btw", "description": "Only reads", "tools": ["read_file"]}},
    limits=("Grok answers side questions from the transcript, which holds no output of its tools.",),
)
