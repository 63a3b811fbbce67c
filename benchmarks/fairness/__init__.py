"""Asks, answers and stops among twenty busy sessions, under the chat services' rate limits."""
