"""Webhooks. The daemon imports this only if they are turned on."""
