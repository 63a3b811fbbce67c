"""The daemon as a process, with every feature's duties."""
