"""Letting machines in, and serving them."""
