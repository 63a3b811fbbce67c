"""Discord's rate limits: https://docs.discord.com/developers/topics/rate-limits."""

# Requests a second, for the whole bot. Answers to interactions are exempt.
GLOBAL = 50
# (calls, seconds) for each channel or thread. Discord gives them only in headers; these are usual.
ALLOWANCES = {
    "create_message": (5, 5),
    "update_message": (5, 5),
    "delete_message": (5, 1),
    "list_messages": (5, 5),
    "add_reaction": (1, 0.25),
    "remove_reaction": (1, 0.25),
    "create_thread": (50, 300),
}
