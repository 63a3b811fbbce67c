"""What people type and click, from its arrival to its effect."""
