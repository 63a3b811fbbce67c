"""The built-in terminals."""
