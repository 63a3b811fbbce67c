"""One-way targets for what needs a person."""
