"""A workload on the real system under seeded faults, and a checker for what must hold all the same."""
