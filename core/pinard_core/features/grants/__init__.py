"""An agent's permission requests, and what people have always allowed."""
