"""Failures that many sessions share, such as a broken target."""
