"""GitHub, as a forge and as a tracker: through REST, and GraphQL for what only that tells."""
