"""The built-in workspaces."""
