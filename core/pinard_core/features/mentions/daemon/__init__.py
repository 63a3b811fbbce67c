"""Finding mentions, acting on them, and answering."""
