"""codex."""

from pinard_core.plugins.agent import AgentProfile

PROFILE = AgentProfile(name="codex", command=("codex-acp",))
