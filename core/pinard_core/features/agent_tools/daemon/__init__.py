"""Answering workers' calls, and asking people an agent's questions."""
