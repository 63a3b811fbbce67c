"""The régisseur and the maîtres: agents that direct other agents."""
