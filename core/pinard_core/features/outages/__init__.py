"""Pausing an agent's sessions while its provider is down or limiting requests."""
