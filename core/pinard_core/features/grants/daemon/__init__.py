"""Putting requests to people, and keeping grants."""
