"""An hour of steady work, and whether anything grows. `docs/scale.md` has the method."""
