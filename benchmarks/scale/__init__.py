"""Pinard with many sessions and a long history. `docs/scale.md` has the figures and their method."""
