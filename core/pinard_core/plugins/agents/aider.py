"""Aider, through Pinard's bridge."""

from pinard_core.config.agent_profile import AgentProfile
from pinard_core.plugins.agents import providers

PROFILE = AgentProfile(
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
    model_hosts=providers.COMMON,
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
    limits=("Aider has no MCP tools and is shown no images.",),
)
