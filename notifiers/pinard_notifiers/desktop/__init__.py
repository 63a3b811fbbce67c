"""Popups for asks, with their buttons."""
