"""Starting, parking, watching and stopping each session's worker."""
