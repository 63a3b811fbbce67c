"""Getting cards onto a platform."""
