"""One translator for each chat platform."""
