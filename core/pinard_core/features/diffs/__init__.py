"""`diff`: showing a session's changes."""
