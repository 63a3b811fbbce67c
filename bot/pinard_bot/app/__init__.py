"""The bot's launchers: its verbs, set-up and the demo."""
