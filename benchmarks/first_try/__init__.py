"""A new user's first task on a real project: `init`, a spawn from Slack, a red check, a fix and one click."""
