"""What the supervisor needs to know about the bot, without importing it."""

from pinard_core.config.vignoble import Vignoble
from pinard_core.model.chats import chats

module = "pinard_bot"


def platforms(vignoble: Vignoble) -> list[str]:
    """The platforms that have a token. One is enough to start the bot, which then names any other."""
    return [name for name, chat in chats().items() if any(map(vignoble.env.get, chat.tokens))]


def wanted(vignoble: Vignoble) -> bool:
    return bool(platforms(vignoble))
