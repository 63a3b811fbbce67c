"""Asking a person when a session has waited too long."""
