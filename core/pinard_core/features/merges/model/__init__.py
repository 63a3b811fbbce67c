"""The rules from a forge's snapshot to what must happen next."""
