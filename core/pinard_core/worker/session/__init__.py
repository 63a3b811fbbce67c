"""What every part of a worker shares: its assignment, journal, outbox, pane and prompts."""
