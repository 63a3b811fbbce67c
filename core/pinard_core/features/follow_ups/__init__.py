"""Follow-up tasks that an agent has suggested: starting one, or filing it as an issue."""
