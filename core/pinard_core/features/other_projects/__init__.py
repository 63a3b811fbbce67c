"""`spawn --with`: an agent reads other projects besides its own."""
