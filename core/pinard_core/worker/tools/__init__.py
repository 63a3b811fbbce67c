"""The worker's end of the tools that Pinard gives an agent."""
