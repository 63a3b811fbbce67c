"""The `scm` and `tracker` plugins: each forge, and what they share."""
