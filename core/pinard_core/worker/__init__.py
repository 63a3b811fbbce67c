"""The process that drives one session's agent."""
