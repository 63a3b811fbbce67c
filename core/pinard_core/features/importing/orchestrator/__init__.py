"""Converting Agent Orchestrator's agent-orchestrator.yaml."""
