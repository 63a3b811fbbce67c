"""Other machines: laptops that join, and hosts that run workers."""
