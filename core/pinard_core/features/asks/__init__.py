"""Anything that waits for a person: opening, deciding, sharing a card, and reminding."""
