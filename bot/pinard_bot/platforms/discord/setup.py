"""Setting up Discord."""

from collections.abc import Mapping
from urllib.parse import urlencode

from pinard_bot.platforms.discord.checkup import application_id, examine_tokens
from pinard_bot.platforms.discord.settings import PERMISSIONS, TOKEN
from pinard_bot.platforms.guide import Guide


def invite_link(application: str) -> str:
    query = {
        "client_id": application,
        "scope": "bot applications.commands",
        "permissions": sum(PERMISSIONS.values()),
    }
    return f"https://discord.com/oauth2/authorize?{urlencode(query)}"


def _opening() -> str:
    return (
        "1. Open https://discord.com/developers/applications, and make a New Application named Pinard.\n"
        "2. On its Bot page, turn on Message Content Intent, and save.\n"
        "3. On the same page, choose Reset Token, and copy the token.\n"
    )


async def _invitation(env: Mapping[str, str]) -> str:
    link = invite_link(await application_id(env))
    return f"Add the bot to your server, and go to the channel that it should use:\n\n    {link}"


GUIDE = Guide(
    platform="discord",
    opening=_opening,
    tokens={TOKEN: "Bot token"},
    examine=examine_tokens,
    invitation=_invitation,
)
