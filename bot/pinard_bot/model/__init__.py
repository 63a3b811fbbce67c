"""What the bot's parts share, with no I/O: the platform protocol, the grammar and the wording."""
