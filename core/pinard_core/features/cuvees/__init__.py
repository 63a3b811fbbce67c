"""Branches that gather several sessions' work."""
