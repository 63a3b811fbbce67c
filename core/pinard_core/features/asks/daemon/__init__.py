"""Opening and deciding asks."""
