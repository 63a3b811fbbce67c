"""Plan first: an agent only reads, until a person has pressed Start on its plan."""
