"""Driving one agent process in the Agent Client Protocol."""
