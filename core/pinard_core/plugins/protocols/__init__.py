"""What a plugin of each slot must offer."""
