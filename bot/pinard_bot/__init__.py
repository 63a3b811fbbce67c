"""The chat surfaces: one grammar and one dispatch path, with a translator for each platform."""
