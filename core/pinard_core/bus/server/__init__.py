"""The vignoble's own nats-server."""
