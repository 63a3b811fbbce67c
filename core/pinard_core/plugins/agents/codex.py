"""Codex, through its ACP adapter."""

from pinard_core.config.agent_profile import AgentProfile
from pinard_core.plugins.agents import providers

PROFILE = AgentProfile(
    name="codex",
    command=("codex-acp",),
    env={"NO_BROWSER": "1"},
    pass_env=("OPENAI_*", "CODEX_*", "AZURE_OPENAI_*"),
    install_hint="Install it with `npm install -g @agentclientprotocol/codex-acp` (Node.js 22+).",
    sign_in_hint="Run `codex login` on that machine.",
    home_settings=(".codex/config.toml", ".codex/rules"),
    home_notes=(".codex/AGENTS.md",),
    home_sign_in=(".codex/auth.json",),
    home_moved_by={".codex": "CODEX_HOME"},
    model_hosts=providers.OPENAI,
    quiet_hosts=("ab.chatgpt.com",),
    settings_paths=(".codex", ".agents"),
    # In its other modes it edits without asking.
    asking_mode="read-only",
    open_mode="agent-full-access",
    command_form="quoted",
    takes_system_prompt=True,
    fork_mode="read-only",
    limits=(
        "Codex asks only to leave its own read-only sandbox, so `deny` patterns see no other command.",
        "When it is confined, and the project has no `deny` or `permissions`, it calls MCP tools unasked.",
    ),
)
