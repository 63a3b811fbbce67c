"""Bringing workers into line with their sessions, and hearing them."""
