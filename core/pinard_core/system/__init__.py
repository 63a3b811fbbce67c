"""Plumbing that knows nothing of sessions: files, processes, logs, retries and a small HTTP server."""
