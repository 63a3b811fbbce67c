"""Answering for the audit log, and posting the digest."""
