"""Plans of several tasks, and sessions that wait for others to merge."""
