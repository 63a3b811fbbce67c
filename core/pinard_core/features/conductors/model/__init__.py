"""What a conductor may do, and what it hears."""
