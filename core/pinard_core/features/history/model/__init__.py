"""Searching the audit log, and the digest."""
