"""Connecting a chat platform, step by step."""
