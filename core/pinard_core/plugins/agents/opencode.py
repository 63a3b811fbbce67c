"""OpenCode."""

from pinard_core.config.agent_profile import RULES_FILE, AgentProfile
from pinard_core.plugins.agents import providers

# The stars keep these keys apart from the user's own, which a merge would replace.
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

PROFILE = AgentProfile(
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
    model_hosts=(*providers.COMMON, "opencode.ai", "models.opencode.ai"),
    sandbox_env={"OPENCODE_DISABLE_AUTOUPDATE": "1"},
    settings_paths=(".opencode", "opencode.json", "opencode.jsonc"),
    reads_rules_file=True,
    fork_mode=_SIDE_MODE,
    # It gives those of the turn's last call to the model.
    counts_tokens=False,
    limits=("OpenCode reports its cost but not a turn's tokens, and calls MCP tools without asking.",),
)
