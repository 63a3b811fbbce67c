"""All that touches one machine's worktrees and processes."""
