"""kimi."""

from pinard_core.plugins.agent import AgentProfile

PROFILE = AgentProfile(name="kimi", command=("kimi", "acp"))
