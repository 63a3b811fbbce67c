"""Running conductors, and serving their tools."""
