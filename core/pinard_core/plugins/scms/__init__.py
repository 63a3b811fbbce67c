"""The built-in forges."""
