"""Issues from a tracker: watching them, starting sessions for them, and writing back."""
