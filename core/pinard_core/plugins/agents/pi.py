"""pi."""

from pinard_core.plugins.agent import AgentProfile

PROFILE = AgentProfile(name="pi", command=("pi",))
