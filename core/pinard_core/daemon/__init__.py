"""The one writer of sessions and asks. Each file is one duty."""
