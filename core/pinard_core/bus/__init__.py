"""NATS JetStream, the only way that components talk."""

from pinard_core.bus.websockets import import_nats_lightly

# Here, because it must come before any of this package's modules imports the library.
import_nats_lightly()
