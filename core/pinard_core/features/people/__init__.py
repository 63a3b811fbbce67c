"""People, their roles, channel bindings, and whose text may reach an agent."""
