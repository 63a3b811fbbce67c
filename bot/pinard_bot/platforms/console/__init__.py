"""The terminal chat: a translator, like Slack's, between a keyboard and the shared dispatch and relay."""
