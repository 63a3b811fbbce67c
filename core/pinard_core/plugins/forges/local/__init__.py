"""The forge for a repository with no server."""
