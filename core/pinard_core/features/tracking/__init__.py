"""`track-mr`: adopting a merge request that Pinard did not open."""
