"""Merge requests: checks, reviews, the card, approvals and the merge."""
