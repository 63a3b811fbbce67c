"""aider."""

from pinard_core.plugins.agent import AgentProfile

PROFILE = AgentProfile(name="aider", command=("aider",))
