"""Taking over from the Go tool and from Agent Orchestrator."""
