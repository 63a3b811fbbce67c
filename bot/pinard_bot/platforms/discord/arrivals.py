"""discord.py's messages and interactions as the contract's records."""

from dataclasses import replace
from functools import partial
from typing import cast

import discord

from pinard_bot.model.platform import Amendment, Arrival, Click, Command, File, Message, Privacy, SpawnForm
from pinard_bot.platforms.discord import commands, embeds
from pinard_bot.platforms.discord.answers import DirectAnswer, InteractionAnswer
from pinard_bot.platforms.discord.api import Api, Json
from pinard_bot.platforms.discord.markup import after_mention, as_typed
from pinard_bot.platforms.discord.settings import NO_MESSAGE_CONTENT, SURFACE
from pinard_core.model.roles import Speaker
from pinard_core.model.sessions import Origin


def is_said(message: discord.Message) -> bool:
    """The other types are Discord's own notices."""
    return message.type in (discord.MessageType.default, discord.MessageType.reply)


def speaker(user: discord.abc.Snowflake) -> Speaker:
    return Speaker(surface=SURFACE, user=str(user.id))


def data_of(interaction: discord.Interaction) -> Json:
    return cast(Json, interaction.data)


def place_of(channel: object, id: int | None) -> Origin:
    """A channel as a place. One that can hold no session's thread is a thread with no channel."""
    if isinstance(channel, discord.TextChannel):
        return Origin(surface=SURFACE, channel=str(id))
    if isinstance(channel, discord.Thread) and not isinstance(channel.parent, discord.ForumChannel):
        return Origin(surface=SURFACE, channel=str(channel.parent_id), thread=str(id))
    return Origin(surface=SURFACE, thread=str(id))


def privacy_of(channel: object) -> Privacy:
    """Who can read a channel: it is public if @everyone may view it. A public thread follows its channel."""
    if isinstance(channel, discord.DMChannel):
        return "direct"
    if isinstance(channel, discord.Thread) and not channel.is_private():
        channel = channel.parent
    if isinstance(channel, discord.abc.GuildChannel) and (everyone := channel.guild.default_role):
        return "public" if channel.permissions_for(everyone).view_channel else "private"
    return "private"


def message(api: Api, said: discord.Message, place: Origin, *, direct: bool = False) -> Message:
    client = api.client
    # Typing @pinard offers the bot and its role, which look alike.
    ours = [each.id for each in (client.user, *(guild.self_role for guild in client.guilds)) if each]
    rest = after_mention(said.content, ours)
    forwarded = said.message_snapshots
    quotes = ("> " + each.content.replace("\n", "\n> ") for each in forwarded if each.content)
    stickers = (f":{sticker.name}:" for sticker in said.stickers)
    text = "\n\n".join(filter(None, (said.content if rest is None else rest, *quotes, *stickers)))
    attachments = [*said.attachments, *(file for each in forwarded for file in each.attachments)]
    hidden = not (client.intents.message_content or said.content or attachments)
    return Message(
        id=f"{SURFACE}:{said.id}",
        speaker=speaker(said.author),
        origin=place.but(message=str(said.id)),
        answer=DirectAnswer(api, str(said.author.id), str(said.channel.id)),
        text=as_typed(text, partial(_name, client, {user.id: user.name for user in said.mentions})),
        direct=direct,
        mentioned=direct or rest is not None,
        from_bot=said.author.bot,
        files=tuple(
            File(name=file.filename, media_type=_media_type(file), size=file.size, url=file.url)
            for file in attachments
        ),
        unreadable=NO_MESSAGE_CONTENT if hidden else "",
    )


def edit(api: Api, said: discord.Message, place: Origin) -> Amendment:
    now = message(api, said, place)
    return Amendment(**vars(replace(now, id=f"{now.id}:{said.edited_at}")), of=now.id)


def deletion(api: Api, id: int, place: Origin) -> Amendment:
    """A message's deletion. Discord does not say whose it was, so there is nobody to answer."""
    return Amendment(
        id=f"{SURFACE}:{id}:deleted",
        speaker=Speaker(surface=SURFACE, user=""),
        origin=place.but(message=str(id)),
        answer=DirectAnswer(api, "", place.thread),
        text="",
        of=f"{SURFACE}:{id}",
        deleted=True,
    )


def interacted(interaction: discord.Interaction, answer: InteractionAnswer) -> Command | Click | SpawnForm:
    data, card = data_of(interaction), interaction.message
    origin = place_of(interaction.channel, interaction.channel_id)
    arrival = Arrival(
        id=f"{SURFACE}:{interaction.id}",
        speaker=speaker(interaction.user),
        origin=origin.but(message=str(card.id)) if card and not card.flags.ephemeral else origin,
        answer=answer,
        direct=interaction.guild_id is None,
    )
    common = vars(arrival)
    if interaction.type is discord.InteractionType.application_command:
        users = {int(id): user["username"] for id, user in data.get("resolved", {}).get("users", {}).items()}
        text = as_typed(commands.text_of(*commands.chosen(data)), partial(_name, interaction.client, users))
        return Command(**common, text=text, trigger=str(interaction.id) if text == embeds.SPAWN else "")
    if interaction.type is discord.InteractionType.component:
        return Click(**common, action=embeds.pressed(data["custom_id"])[0])
    fields = embeds.filled(data)
    if data["custom_id"] == embeds.SPAWN:
        return SpawnForm(**common, vigne=fields["vigne"].strip(), task=fields["task"])
    return Click(**common, action=data["custom_id"], text=fields["text"])


def _media_type(file: discord.Attachment) -> str:
    return (file.content_type or "").partition(";")[0]


def _name(client: discord.Client, users: dict[int, str], kind: str, id: int) -> str | None:
    if kind == "@":
        return users.get(id)
    if kind == "#":
        return getattr(client.get_channel(id), "name", None)
    return next((role.name for guild in client.guilds if (role := guild.get_role(id))), None)
