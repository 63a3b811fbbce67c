"""NATS JetStream, the only way that components talk."""
