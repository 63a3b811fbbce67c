"""Pushes that failed, or are held for a secret."""
