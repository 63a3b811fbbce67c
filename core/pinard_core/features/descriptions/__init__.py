"""Merge requests that read well: the agent's title and description, credit, and screenshots."""
