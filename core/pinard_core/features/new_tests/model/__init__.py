"""Which files are tests, which runs to make, and what the card says of them."""
