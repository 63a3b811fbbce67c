"""The files that an agent shows to people: by its tool, as images in an answer, or by links there."""
