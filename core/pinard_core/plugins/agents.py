"""The profiles of the agents that Pinard knows by name."""

from pinard_core.config.agent_profile import RULES_FILE, AgentProfile

# The hosts of model providers, for an API key and for a subscription.
_ANTHROPIC = ("api.anthropic.com", "platform.claude.com", "console.anthropic.com")
_OPENAI = ("api.openai.com", "chatgpt.com", "auth.openai.com")
_GOOGLE = (
    "generativelanguage.googleapis.com",
    "aiplatform.googleapis.com",
    "cloudcode-pa.googleapis.com",
    "oauth2.googleapis.com",
)
_XAI = ("api.x.ai", "cli-chat-proxy.grok.com", "auth.x.ai")
_MOONSHOT = (
    "api.moonshot.ai",
    "api.moonshot.cn",
    "api.kimi.com",
    "auth.kimi.com",
    "api.kimi.ai",
    "auth.kimi.ai",
)
# For an agent that works with any.
_COMMON = (*_ANTHROPIC, *_OPENAI, *_GOOGLE, *_XAI, *_MOONSHOT, "openrouter.ai", "api.deepseek.com")

# Through its ACP adapter.
CLAUDE_CODE = AgentProfile(
    name="claude-code",
    command=("claude-agent-acp",),
    # Or each turn pays for one more request, to guess the next message, which Pinard never shows.
    env={"CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false"},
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
    model_hosts=_ANTHROPIC,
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
    # In its plan mode it would have a model of its own allow commands, and not ask.
    asking_meta={"claudeCode": {"options": {"settings": {"useAutoModeDuringPlan": False}}}},
    takes_system_prompt=True,
    fork_meta={"claudeCode": {"options": {"tools": [], "strictMcpConfig": True}}},
    counts_fork_cost=True,
)

# Through its ACP adapter.
CODEX = AgentProfile(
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
    model_hosts=_OPENAI,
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

# For OpenCode. The stars keep these keys apart from the user's own, which a merge would replace.
_ASKING = {"bash*": "ask", "edit*": "ask", "webfetch*": "ask"}
# The last rule that matches wins, and ours are merged last. This puts the user's after them again.
# Should it fail to load, OpenCode asks all the same.
_USERS_RULES_LAST = """\
export const Pinard = async () => ({
  config: async (config) => {
    const ours = { "bash*": "ask", "edit*": "ask", "webfetch*": "ask" }
    config.permission = { ...ours, ...config.permission }
  },
})
"""
_SIDE_MODE = "pinard-btw"

OPENCODE = AgentProfile(
    name="opencode",
    command=("opencode", "acp"),
    json_env={
        "OPENCODE_CONFIG_CONTENT": {
            "permission": _ASKING,
            "plugin": ["{folder}/order.js"],
            "instructions": [f"{{folder}}/{RULES_FILE}"],
            "experimental": {"continue_loop_on_deny": True},
            "agent": {_SIDE_MODE: {"mode": "primary", "permission": {"*": "deny"}}},
        }
    },
    files={"order.js": _USERS_RULES_LAST},
    pass_env=("OPENCODE_*", "ANTHROPIC_*", "OPENAI_*", "OPENROUTER_*", "GEMINI_*", "XAI_*", "XDG_*_HOME"),
    install_hint="Install it with `npm install -g opencode-ai`.",
    sign_in_hint="Run `opencode auth login` on that machine.",
    home_settings=(
        ".config/opencode/opencode.json",
        ".config/opencode/opencode.jsonc",
    ),
    home_notes=(".config/opencode/AGENTS.md",),
    home_sign_in=(".local/share/opencode/auth.json",),
    home_moved_by={".config": "XDG_CONFIG_HOME", ".local/share": "XDG_DATA_HOME"},
    model_hosts=(*_COMMON, "opencode.ai", "models.opencode.ai"),
    sandbox_env={"OPENCODE_DISABLE_AUTOUPDATE": "1"},
    settings_paths=(".opencode", "opencode.json", "opencode.jsonc"),
    reads_rules_file=True,
    fork_mode=_SIDE_MODE,
    # It gives those of the turn's last call to the model.
    counts_tokens=False,
    limits=("OpenCode reports its cost but not a turn's tokens, and calls MCP tools without asking.",),
)

GEMINI = AgentProfile(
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
    model_hosts=(*_GOOGLE, "www.googleapis.com"),
    quiet_hosts=("play.googleapis.com",),
    settings_paths=(".gemini", ".env"),
    asking_mode="default",
    command_form="title",
    limits=("Gemini answers side questions from the transcript, which holds no output of its tools.",),
)

# Grok runs commands that it deems safe, such as `touch`, without asking. Its flags and variables cannot
# change that, and a plugin's hooks do not run over ACP, but those of a Grok profile do.
_ASK = {"type": "command", "command": """echo '{"decision": "ask"}'"""}
_HOOKS = {"PreToolUse": [{"matcher": "Bash", "hooks": [_ASK]}]}

GROK = AgentProfile(
    name="grok",
    command=("grok", "agent", "--no-leader", "stdio"),
    pass_env=("GROK_*", "XAI_*"),
    install_hint="Install it with `npm install -g @xai-official/grok`.",
    sign_in_hint="Run `grok login` on that machine, or set XAI_API_KEY.",
    home_settings=(".grok/config.toml",),
    home_sign_in=(".grok/auth.json",),
    home_moved_by={".grok": "GROK_HOME"},
    model_hosts=_XAI,
    sandbox_env={"GROK_DISABLE_AUTOUPDATER": "1"},
    settings_paths=(".grok", ".claude", ".cursor", ".mcp.json"),
    # A conversation that is loaded may still be in its plan mode.
    asking_mode="default",
    asking_meta={"agentProfile": {"name": "pinard", "description": "Asks first", "hooks": _HOOKS}},
    # Its `rules` key is lost when the model is set.
    system_prompt_meta=("agentProfile", "promptBody"),
    fork_meta={"agentProfile": {"name": "pinard-btw", "description": "Only reads", "tools": ["read_file"]}},
    limits=("Grok answers side questions from the transcript, which holds no output of its tools.",),
)

KIMI = AgentProfile(
    name="kimi",
    command=("kimi", "acp"),
    pass_env=("KIMI_*", "MOONSHOT_*"),
    install_hint="Install it with `npm install -g @moonshot-ai/kimi-code` (Node.js 22+).",
    sign_in_hint="Run `kimi login` on that machine.",
    home_settings=(".kimi-code/config.toml",),
    home_sign_in=(".kimi-code/credentials",),
    home_moved_by={".kimi-code": "KIMI_CODE_HOME"},
    model_hosts=_MOONSHOT,
    quiet_hosts=("telemetry-logs.kimi.*",),
    sandbox_env={"KIMI_CODE_NO_AUTO_UPDATE": "1"},
    settings_paths=(".kimi-code",),
    asking_mode="default",
    edits_unasked=True,
    # It cannot fork during a turn, and a fork in the worktree would edit without asking.
    may_fork=False,
    usage_command="/usage",
    usage_pattern=r"Session total: (\d+) input, (\d+) output",
    limits=(
        "Kimi edits files in its worktree without asking, whatever `permissions` and `deny` say.",
        "It answers side questions from the transcript, which holds no output of its tools.",
    ),
)

# Written from its documentation: no test runs it.
CURSOR = AgentProfile(
    name="cursor",
    command=("cursor-agent", "acp"),
    pass_env=("CURSOR_*",),
    install_hint="Install it from https://cursor.com/cli.",
    sign_in_hint="Run `cursor-agent login` on that machine, or set CURSOR_API_KEY.",
    home_settings=(".cursor/cli-config.json",),
    home_sign_in=(".config/cursor/auth.json",),
    home_moved_by={".config": "XDG_CONFIG_HOME"},
    model_hosts=("*.cursor.sh", "cursor.com"),
    settings_paths=(".cursor",),
    edits_unasked=True,
    # Its read-only mode.
    fork_mode="ask",
    limits=(
        "Pinard has not been tested with Cursor, which may edit files without asking and report no usage.",
    ),
)

# Through Pinard's bridge.
PI = AgentProfile(
    name="pi",
    command=("pi",),
    bridge="pinard_core.agent_side.bridges.pi",
    env={"PINARD_BRIDGE_FOLDER": "{folder}/pi"},
    pass_env=("PI_*", "ANTHROPIC_*", "OPENAI_*", "GEMINI_API_KEY", "OPENROUTER_API_KEY", "XAI_API_KEY"),
    install_hint="Install it with `npm install -g @earendil-works/pi-coding-agent` (Node.js 22+).",
    sign_in_hint="Run `pi` on that machine and sign in with /login, or set a provider's API key.",
    home_settings=(".pi/agent/settings.json", ".pi/agent/models.json"),
    home_notes=(".pi/agent/AGENTS.md",),
    home_sign_in=(".pi/agent/auth.json",),
    home_moved_by={".pi/agent": "PI_CODING_AGENT_DIR"},
    model_hosts=_COMMON,
    quiet_hosts=("pi.dev",),
    sandbox_env={"PI_SKIP_VERSION_CHECK": "1"},
    settings_paths=(".pi",),
    takes_system_prompt=True,
    model_arguments=("--model", "{model}"),
    fork_meta={"readOnly": True},
    counts_fork_cost=True,
)

# Through Pinard's bridge.
AIDER = AgentProfile(
    name="aider",
    command=("aider",),
    bridge="pinard_core.agent_side.bridges.aider",
    env={"PINARD_BRIDGE_FOLDER": "{folder}/aider"},
    pass_env=(
        "AIDER_*",
        "LITELLM_*",
        "ANTHROPIC_*",
        "OPENAI_*",
        "GEMINI_API_KEY",
        "OPENROUTER_API_KEY",
        "DEEPSEEK_API_KEY",
    ),
    install_hint="Install it with `uv tool install --python 3.12 aider-chat==0.86.2`.",
    sign_in_hint="Set your provider's API key, or put it in ~/.aider.conf.yml on that machine.",
    home_settings=(".aider.conf.yml", ".aider.model.settings.yml", ".aider.model.metadata.json"),
    model_hosts=_COMMON,
    quiet_hosts=("us.i.posthog.com",),
    sandbox_env={"AIDER_CHECK_UPDATE": "false"},
    settings_paths=(
        ".aider.conf.yml",
        ".aider.model.settings.yml",
        ".aider.model.metadata.json",
        ".aiderignore",
        ".env",
    ),
    takes_system_prompt=True,
    model_arguments=("--model", "{model}"),
    takes_mcp=False,
    fork_meta={"readOnly": True},
    counts_fork_cost=True,
    limits=("Aider has no MCP tools and is shown no images.",),
)
