"""Grok."""

import json

from pinard_core.plugins.agent import AgentProfile

# It runs commands that it deems safe, such as `touch`, without asking. No flag or variable changes that.
_ASK = {"type": "command", "command": """echo '{"decision": "ask"}'"""}
_HOOKS = {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [_ASK]}]}}

PROFILE = AgentProfile(
    name="grok",
    command=("grok", "agent", "--no-leader", "--plugin-dir", "{folder}/pinard", "stdio"),
    files={"pinard/hooks/hooks.json": json.dumps(_HOOKS)},
    pass_env=("GROK_*", "XAI_*"),
    install_hint="Install it with `npm install -g @xai-official/grok`.",
    sign_in_hint="Run `grok login` on that machine, or set XAI_API_KEY.",
    settings_paths=(".grok", ".claude", ".cursor", ".mcp.json"),
    system_prompt_meta="rules",
    limits=("Grok answers side questions from the transcript, which holds no output of its tools.",),
)
