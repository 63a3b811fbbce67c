"""The agent's end of its tools. It starts with every agent, so it imports only the standard library."""
