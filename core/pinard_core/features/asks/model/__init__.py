"""Whom an ask calls, and which asks share a card."""
