"""Confining agents, and all that runs what they wrote."""
