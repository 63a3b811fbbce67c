"""The Diff tab, where a change is read, commented on and approved."""
