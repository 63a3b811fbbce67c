"""`undo` and `redo` of a turn."""
