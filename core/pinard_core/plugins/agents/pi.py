"""Pi, through Pinard's bridge."""

from pinard_core.config.agent_profile import AgentProfile
from pinard_core.plugins.agents import providers

PROFILE = AgentProfile(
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
    model_hosts=providers.COMMON,
    quiet_hosts=("pi.dev",),
    sandbox_env={"PI_SKIP_VERSION_CHECK": "1"},
    settings_paths=(".pi",),
    takes_system_prompt=True,
    model_arguments=("--model", "{model}"),
    fork_meta={"readOnly": True},
)
