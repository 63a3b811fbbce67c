"""The agents that Pinard knows by name."""
