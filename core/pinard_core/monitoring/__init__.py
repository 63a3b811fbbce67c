"""Metrics and health over HTTP. The daemon imports this only if they are turned on."""
