"""Workstreams: creating, binding, archiving and delivering them."""
