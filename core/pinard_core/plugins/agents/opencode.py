"""opencode."""

from pinard_core.plugins.agent import AgentProfile

PROFILE = AgentProfile(name="opencode", command=("opencode", "acp"))
