"""Keys, signed claims and invitation codes: how a party gets onto the bus."""
