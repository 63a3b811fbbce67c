"""Other people's plugins: finding them, and keeping their faults from everything else."""
