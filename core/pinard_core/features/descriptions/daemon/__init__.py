"""Takes the agent's words and screenshots, writes to the forge, and finds whom commits credit."""
