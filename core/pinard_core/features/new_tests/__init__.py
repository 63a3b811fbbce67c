"""Finding out whether a change's new tests fail without it."""
