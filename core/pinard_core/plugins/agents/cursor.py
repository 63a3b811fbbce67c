"""cursor."""

from pinard_core.plugins.agent import AgentProfile

PROFILE = AgentProfile(name="cursor", command=("cursor-agent", "acp"))
