"""What `pinard up` runs: it starts the bus, the daemon and other components, and keeps them running."""
