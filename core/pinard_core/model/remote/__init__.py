"""Other machines: how they join the bus, and what a host offers."""
