"""Claude Code, through its ACP adapter."""

from pinard_core.config.agent_profile import AgentProfile
from pinard_core.plugins.agents import providers

PROFILE = AgentProfile(
    name="claude-code",
    command=("claude-agent-acp",),
    pass_env=("ANTHROPIC_*", "CLAUDE_*", "DISABLE_*"),
    install_hint="Install it with `npm install -g @agentclientprotocol/claude-agent-acp` (Node.js 22+).",
    sign_in_hint="Run `claude` on that machine and sign in with /login, or set ANTHROPIC_API_KEY.",
    home_settings=(
        ".claude/settings.json",
        ".claude/agents",
        ".claude/commands",
        ".claude/hooks",
        ".claude/plugins",
        ".claude/rules",
        ".claude/skills",
    ),
    home_notes=(".claude.json", ".claude/CLAUDE.md"),
    home_sign_in=(".claude/.credentials.json",),
    home_moved_by={".claude": "CLAUDE_CONFIG_DIR", ".claude.json": "CLAUDE_CONFIG_DIR/.claude.json"},
    model_hosts=providers.ANTHROPIC,
    quiet_hosts=(
        "statsig.anthropic.com",
        "mcp-proxy.anthropic.com",
        "downloads.claude.ai",
        "http-intake.logs.*.datadoghq.com",
        "*.ingest.*sentry.io",
    ),
    sandbox_env={"DISABLE_AUTOUPDATER": "1"},
    settings_paths=(".claude", ".mcp.json"),
    # It starts in `auto`, which never asks.
    asking_mode="default",
    takes_system_prompt=True,
    fork_meta={"claudeCode": {"options": {"tools": [], "strictMcpConfig": True}}},
)
