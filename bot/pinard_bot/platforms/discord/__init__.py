"""The Discord translator."""

from pinard_bot.model.platform import Platform
from pinard_bot.platforms.discord import settings
from pinard_core.config.vignoble import Vignoble


def open_platform(vignoble: Vignoble) -> Platform:
    token, api_url = settings.token(vignoble.env), settings.api_url(vignoble.env)
    # Set-up and doctor import this package too, and have no use for discord.py.
    from pinard_bot.platforms.discord.translator import Discord

    return Discord(token, api_url)
