"""Cursor's command line. Written from its documentation: no test runs it."""

from pinard_core.config.agent_profile import AgentProfile

PROFILE = AgentProfile(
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
    # Its read-only mode.
    fork_mode="ask",
    limits=(
        "Pinard has not been tested with Cursor, which may edit files without asking and report no usage.",
    ),
)
