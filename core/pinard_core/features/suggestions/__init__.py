"""The agents' tool `suggest`, which offers people a lesson or a follow-up task."""
