"""The régisseur and the maîtres: who they are, what they are told, and their tools."""
