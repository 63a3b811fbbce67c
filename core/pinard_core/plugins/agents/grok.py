"""grok."""

from pinard_core.plugins.agent import AgentProfile

PROFILE = AgentProfile(name="grok", command=("grok", "agent", "--no-leader", "stdio"))
