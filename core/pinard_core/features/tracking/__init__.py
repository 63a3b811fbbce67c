"""`track-mr` and `spawn PROJECT !5`: adopting a merge request that Pinard did not open."""
