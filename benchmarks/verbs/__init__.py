"""Every verb, timed through every interface. `docs/performance.md` has the method."""
