"""Sessions and commands that start by cron."""
