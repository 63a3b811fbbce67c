"""What the supervisor needs to know about the bot, without importing it."""

from pinard_core.config.vignoble import Vignoble

module = "pinard_bot"

# Each platform's package, and its tokens. One is enough to start the bot, which then names the other.
_TOKENS = {"slack": ("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"), "discord": ("DISCORD_TOKEN",)}


def platforms(vignoble: Vignoble) -> list[str]:
    return [name for name, tokens in _TOKENS.items() if any(vignoble.env.get(token) for token in tokens)]


def wanted(vignoble: Vignoble) -> bool:
    return bool(platforms(vignoble))
