"""The dashboard: one more surface on the bus."""
