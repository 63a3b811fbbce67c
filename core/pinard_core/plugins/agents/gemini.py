"""Gemini CLI."""

from pinard_core.config.agent_profile import AgentProfile
from pinard_core.plugins.agents import providers

PROFILE = AgentProfile(
    name="gemini",
    # Every worktree is a new folder, and in one that it does not trust it starts no MCP server.
    command=("gemini", "--acp", "--skip-trust"),
    pass_env=("GEMINI_*", "GOOGLE_*"),
    install_hint="Install it with `npm install -g @google/gemini-cli` (Node.js 22+).",
    sign_in_hint="Run `gemini` on that machine and sign in, or set GEMINI_API_KEY.",
    home_settings=(
        ".gemini/settings.json",
        ".gemini/.env",
        ".gemini/google_accounts.json",
    ),
    home_notes=(".gemini/GEMINI.md",),
    home_sign_in=(".gemini/oauth_creds.json",),
    home_moved_by={".gemini": "GEMINI_CLI_HOME/.gemini"},
    model_hosts=(*providers.GOOGLE, "www.googleapis.com"),
    quiet_hosts=("play.googleapis.com",),
    settings_paths=(".gemini", ".env"),
    asking_mode="default",
    command_form="title",
    limits=("Gemini answers side questions from the transcript, which holds no output of its tools.",),
)
