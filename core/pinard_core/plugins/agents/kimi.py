"""Kimi Code."""

from pinard_core.config.agent_profile import AgentProfile
from pinard_core.plugins.agents import providers

PROFILE = AgentProfile(
    name="kimi",
    command=("kimi", "acp"),
    pass_env=("KIMI_*", "MOONSHOT_*"),
    install_hint="Install it with `npm install -g @moonshot-ai/kimi-code` (Node.js 22+).",
    sign_in_hint="Run `kimi login` on that machine.",
    home_settings=(".kimi-code/config.toml",),
    home_sign_in=(".kimi-code/credentials",),
    home_moved_by={".kimi-code": "KIMI_CODE_HOME"},
    model_hosts=providers.MOONSHOT,
    quiet_hosts=("telemetry-logs.kimi.*",),
    sandbox_env={"KIMI_CODE_NO_AUTO_UPDATE": "1"},
    settings_paths=(".kimi-code",),
    asking_mode="default",
    # It cannot fork during a turn, and a fork in the worktree would edit without asking.
    may_fork=False,
    usage_command="/usage",
    usage_pattern=r"Session total: (\d+) input, (\d+) output",
    limits=(
        "Kimi edits files in its worktree without asking, whatever `permissions` and `deny` say.",
        "It answers side questions from the transcript, which holds no output of its tools.",
    ),
)
