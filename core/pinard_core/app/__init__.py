"""Putting the parts together: the daemon's process, doctor, backups, and trying a project."""
