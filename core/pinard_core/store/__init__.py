"""The daemon's records on disk, the one write that changes them, and the audit log."""
