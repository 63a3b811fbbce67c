"""What Pinard needs from Discord and from the environment. It does not import discord.py."""

import re
from collections.abc import Mapping

from pinard_bot.platforms import network
from pinard_bot.platforms.discord import DESCRIPTOR, TOKEN
from pinard_core.model.errors import ConfigError

SURFACE = DESCRIPTOR.name
API_URL = "PINARD_DISCORD_API_URL"
WHERE_TO_GET = "Use Reset Token on the Bot page of the application, in Discord's developer portal."

# By the names that Discord's settings show.
PERMISSIONS: dict[str, int] = {
    "View Channels": 1 << 10,
    "Send Messages": 1 << 11,
    "Create Public Threads": 1 << 35,
    "Send Messages in Threads": 1 << 38,
    "Embed Links": 1 << 14,
    "Attach Files": 1 << 15,
    "Add Reactions": 1 << 6,
    "Read Message History": 1 << 16,
}
# What each adds.
USES: dict[str, str] = {
    "View Channels": "hear mentions",
    "Send Messages": "post in the channel",
    "Create Public Threads": "give each task a thread",
    "Send Messages in Threads": "answer in threads",
    "Embed Links": "show cards",
    "Attach Files": "share files and screenshots",
    "Add Reactions": "mark messages as queued or done",
    "Read Message History": "give the agent the conversation, and catch up on replies",
}
# Pinard works without these.
OPTIONAL = frozenset({"Attach Files", "Add Reactions"})
INTENTS: dict[str, int] = {"Guilds": 1 << 0, "Guild Messages": 1 << 9, "Direct Messages": 1 << 12}
# Privileged: Discord grants it only to an application that has one of the flags.
MESSAGE_CONTENT = 1 << 15
MESSAGE_CONTENT_FLAGS = 1 << 18 | 1 << 19
NO_MESSAGE_CONTENT = (
    "Discord hides messages from Pinard unless they mention it, so it gets no replies, conversations or "
    "alerts. Turn on Message Content Intent on the Bot page of the application, in Discord's developer "
    "portal, then restart Pinard."
)

_OTHER_KINDS = {
    r"(xox[a-z]|xapp)[-.].*": "a Slack token",
    r"https?://.*": "an address",
    r"\d{17,20}": "an application's id",
    r"[0-9a-f]{64}": "an application's public key",
    r"[A-Za-z0-9_-]{32}": "a client secret",
}


def token(env: Mapping[str, str]) -> str:
    """The bot's token, less the "Bot " that examples put before it."""
    text = env.get(TOKEN, "").strip().removeprefix("Bot ").strip()
    if mistake := _mistake(text):
        raise ConfigError(f"{TOKEN} {mistake}. {WHERE_TO_GET}")
    return text


def api_url(env: Mapping[str, str]) -> str:
    return network.api_url(env, API_URL, "https://discord.com/api/v10")


def _mistake(text: str) -> str:
    if not text:
        return "is not set"
    for shape, kind in _OTHER_KINDS.items():
        if re.fullmatch(shape, text):
            return f"is {kind}, not a Discord bot's token"
    return "" if re.fullmatch(r"[!-~]+", text) else "has a space or a stray character in it"
