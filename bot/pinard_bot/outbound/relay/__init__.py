"""From the bus to a platform. Each part compares how things stand with what is shown, and mends the gap."""
