"""The rules about issues."""
