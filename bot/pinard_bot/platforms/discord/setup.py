"""Setting up Discord."""

from collections.abc import Mapping
from urllib.parse import urlencode

from pinard_bot.platforms.discord.checkup import application_id
from pinard_bot.platforms.discord.settings import PERMISSIONS


def instructions() -> str:
    return (
        "1. Open https://discord.com/developers/applications, and make a New Application named Pinard.\n"
        "2. On its Bot page, turn on Message Content Intent, and save.\n"
        "3. On the same page, choose Reset Token, and copy the token.\n"
    )


async def invitation(env: Mapping[str, str]) -> str:
    query = {
        "client_id": await application_id(env),
        "scope": "bot applications.commands",
        "permissions": sum(PERMISSIONS.values()),
    }
    link = f"https://discord.com/oauth2/authorize?{urlencode(query)}"
    return f"Add the bot to your server, and go to the channel that it should use:\n\n    {link}"
