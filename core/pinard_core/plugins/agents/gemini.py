"""gemini."""

from pinard_core.plugins.agent import AgentProfile

PROFILE = AgentProfile(name="gemini", command=("gemini", "--acp"))
