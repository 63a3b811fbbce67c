"""Measurements of the whole system. `docs/performance.md` has the figures and their method."""
