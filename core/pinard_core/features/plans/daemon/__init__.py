"""Starting plans, and releasing the sessions that wait."""
