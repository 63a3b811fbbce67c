"""Looking back: `audit`, `digest` and `why`."""
