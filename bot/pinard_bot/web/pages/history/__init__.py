"""The conversation and timeline tabs of a session."""
