"""The daemon's end of an agent's tools: its questions, and its calls."""
