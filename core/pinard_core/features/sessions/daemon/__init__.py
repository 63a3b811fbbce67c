"""Changing sessions."""
