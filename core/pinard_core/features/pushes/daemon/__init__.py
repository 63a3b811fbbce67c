"""Seeing each such push through to the agent or a person."""
