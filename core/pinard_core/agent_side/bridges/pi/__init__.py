"""Pi, through its RPC mode."""
