"""Deciding an agent's permission requests."""
