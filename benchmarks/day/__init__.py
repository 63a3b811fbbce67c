"""A seeded working day of twenty sessions, and what it asks of the one person who runs them."""
