"""Discord's channels and threads as the contract's places, and who can read them."""

import re

import discord

from pinard_bot.model.platform import Privacy
from pinard_bot.platforms.discord.api import Api, reaching
from pinard_bot.platforms.discord.settings import SURFACE
from pinard_core.model.sessions import Origin

_ADDRESS = re.compile(
    r"https://(?:\w+\.)?discord(?:app)?\.com/channels/(?:@me|[0-9]+)/([0-9]{1,20})(?:/([0-9]{1,20}))?/?(?:[?#].*)?"
)


def place_of(channel: object, id: int | None) -> Origin:
    """A channel as a place. One that can hold no session's thread is a thread with no channel."""
    if isinstance(channel, discord.TextChannel | discord.ForumChannel):
        return Origin(surface=SURFACE, channel=str(id))
    if isinstance(channel, discord.Thread):
        return Origin(surface=SURFACE, channel=str(channel.parent_id), thread=str(id))
    return Origin(surface=SURFACE, thread=str(id))


def place_at(client: discord.Client, url: str) -> Origin | None:
    """The message or thread that an address opens. An archived thread's channel is left empty."""
    if not (found := _ADDRESS.fullmatch(url)):
        return None
    place = place_of(client.get_channel(int(found[1])), int(found[1])).but(message=found[2] or "")
    return place if place.message or place.thread else None


def privacy_of(channel: object) -> Privacy:
    """Who can read a channel: it is public if @everyone may view it. A public thread follows its channel."""
    if isinstance(channel, discord.DMChannel):
        return "direct"
    if isinstance(channel, discord.Thread) and not channel.is_private():
        channel = channel.parent
    if isinstance(channel, discord.abc.GuildChannel) and (everyone := channel.guild.default_role):
        return "public" if channel.permissions_for(everyone).view_channel else "private"
    return "private"


async def can_read(api: Api, user: int, id: int) -> bool:
    """Whether someone can read a channel's history, with the roles that they have now.

    Discord refuses the question, as `Rejected`, for someone who is not in the server or the private thread.
    """
    async with reaching(f"say who can read channel {id}"):
        channel = await api.channel(id)
        if isinstance(channel, discord.DMChannel):
            return any(person.id == user for person in channel.recipients)
        parent = channel.parent if isinstance(channel, discord.Thread) else channel
        if not isinstance(parent, discord.abc.GuildChannel):
            return False
        granted = parent.permissions_for(await parent.guild.fetch_member(user))
        if isinstance(channel, discord.Thread) and channel.is_private() and not granted.manage_threads:
            await channel.fetch_member(user)
        return granted.view_channel and granted.read_message_history
