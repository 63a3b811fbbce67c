"""Watching merge requests, and acting on them."""
