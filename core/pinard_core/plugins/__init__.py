"""The slots that plugins fill, the registry, and the built-in plugins."""
