"""The verbs about sessions and asks."""
