"""Opening incidents, and seeing each to its end."""
