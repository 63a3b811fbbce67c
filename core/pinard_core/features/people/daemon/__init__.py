"""Changing people, and holding strangers' text."""
