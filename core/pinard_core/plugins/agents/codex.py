"""Codex, through its ACP adapter."""

from pinard_core.plugins.agent import AgentProfile

PROFILE = AgentProfile(
    name="codex",
    command=("codex-acp",),
    env={"NO_BROWSER": "1"},
    pass_env=("OPENAI_*", "CODEX_*", "AZURE_OPENAI_*"),
    install_hint="Install it with `npm install -g @agentclientprotocol/codex-acp` (Node.js 22+).",
    sign_in_hint="Run `codex login` on that machine.",
    home_settings=(".codex/config.toml", ".codex/AGENTS.md", ".codex/rules"),
    home_sign_in=(".codex/auth.json",),
    settings_paths=(".codex", ".agents"),
    # In its other modes it edits without asking.
    asking_mode="read-only",
    command_form="quoted",
    takes_system_prompt=True,
    fork_mode="read-only",
    limits=(
        "Codex runs commands in its own read-only sandbox without asking, so `deny` patterns see only "
        "those that ask to leave it.",
    ),
)
