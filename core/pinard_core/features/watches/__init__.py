"""Watching a channel for alerts, and starting sessions from them."""
