"""The issue watcher."""
