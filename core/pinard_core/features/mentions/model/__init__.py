"""What a mention says, and what is kept of it."""
