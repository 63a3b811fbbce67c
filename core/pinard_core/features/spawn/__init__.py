"""`spawn`: starting a session for a task or for issues."""
