"""discord.py's messages and interactions as the contract's records."""

from dataclasses import replace
from functools import partial
from typing import cast

import discord

from pinard_bot.model.platform import Amendment, Arrival, Click, Command, Message, Shortcut, SpawnForm
from pinard_bot.platforms.discord import commands, embeds
from pinard_bot.platforms.discord.answers import Answers, InteractionAnswer, MessageAnswer
from pinard_bot.platforms.discord.api import Json
from pinard_bot.platforms.discord.contents import contents_of
from pinard_bot.platforms.discord.markup import as_typed, opens_with_mention, without_mention
from pinard_bot.platforms.discord.places import place_of
from pinard_bot.platforms.discord.settings import NO_MESSAGE_CONTENT, SURFACE
from pinard_core.model.roles import Speaker

# The other types are Discord's own notices.
_SAID = (
    discord.MessageType.default,
    discord.MessageType.reply,
    discord.MessageType.chat_input_command,
    discord.MessageType.context_menu_command,
)


def is_said(message: discord.Message) -> bool:
    return message.type in _SAID


def speaker(user: discord.abc.Snowflake) -> Speaker:
    return Speaker(surface=SURFACE, user=str(user.id))


def data_of(interaction: discord.Interaction) -> Json:
    return cast(Json, interaction.data)


def message(answers: Answers, said: discord.Message, channel: discord.abc.Snowflake) -> Message:
    """A message in that channel or thread. The one that began a thread may be given with the thread."""
    client, direct = answers.api.client, isinstance(channel, discord.DMChannel)
    # Typing @pinard offers the bot and its role, which look alike.
    ours = [each.id for each in (client.user, *(guild.self_role for guild in client.guilds)) if each]
    rest, contents = without_mention(said.content, ours), contents_of(said)
    hidden = not (client.intents.message_content or said.content or contents.text or contents.files)
    called = _called_by_reply(said)
    mentioned = (
        direct
        or rest is not None
        # In a channel, a reply to a card is a remark on it, and should start nothing.
        or (called in ours and isinstance(channel, discord.Thread))
        or (hidden and any(role.id in ours for role in said.role_mentions))
    )
    if isinstance(channel, discord.Thread) and channel.id == said.id and channel.owner_id not in ours:
        contents.paragraphs.insert(0, _heading(channel))
    names = partial(_name, client, {user.id: user.name for user in said.mentions})
    return Message(
        id=f"{SURFACE}:{said.id}",
        speaker=speaker(said.author),
        origin=place_of(channel, channel.id).but(message=str(said.id)),
        answer=MessageAnswer(answers, str(said.author.id), str(said.channel.id), str(said.id), direct),
        direct=direct,
        text=as_typed(said.content if rest is None else rest, names),
        material=as_typed(contents.text, names),
        left_out=tuple(dict.fromkeys(contents.left_out)),
        mentioned=mentioned,
        for_another=not mentioned and (called is not None or opens_with_mention(said.content)),
        from_bot=said.author.bot or said.webhook_id is not None,
        own=said.author == client.user,
        author=said.author.display_name,
        files=tuple({file.url.partition("?")[0]: file for file in contents.files}.values()),
        unreadable=NO_MESSAGE_CONTENT if hidden else "",
    )


def title(answers: Answers, thread: discord.Thread) -> Message:
    """What stands at the top of a thread that was begun without a message, or whose first one is gone."""
    owner = str(thread.owner_id)
    own = thread.owner_id == getattr(answers.api.client.user, "id", None)
    return Message(
        id=f"{SURFACE}:{thread.id}",
        speaker=Speaker(surface=SURFACE, user=owner),
        origin=place_of(thread, thread.id).but(message=str(thread.id)),
        answer=MessageAnswer(answers, owner, str(thread.id), str(thread.id)),
        text="",
        material=_heading(thread),
        from_bot=own,
        own=own,
    )


def _heading(thread: discord.Thread) -> str:
    tags = ", ".join(tag.name for tag in thread.applied_tags)
    return f"The thread's title:\n{thread.name}" + (f"\nTags: {tags}" if tags else "")


def _called_by_reply(said: discord.Message) -> int | None:
    """Whom a reply notifies. Discord draws that as a mention above its text."""
    earlier = said.reference.resolved if said.reference else None
    if isinstance(earlier, discord.Message) and earlier.author != said.author:
        return next((user.id for user in said.mentions if user.id == earlier.author.id), None)
    return None


def edit(answers: Answers, said: discord.Message, channel: discord.abc.Snowflake) -> Amendment:
    now = message(answers, said, channel)
    return Amendment(**vars(replace(now, id=f"{now.id}:{said.edited_at}")), of=now.id)


def deletion(answers: Answers, id: int, channel: discord.abc.Snowflake) -> Amendment:
    """A message's deletion. Discord does not say whose it was, so there is nobody to answer."""
    return Amendment(
        id=f"{SURFACE}:{id}:deleted",
        speaker=Speaker(surface=SURFACE, user=""),
        origin=place_of(channel, channel.id).but(message=str(id)),
        answer=MessageAnswer(answers, "", str(channel.id), str(id)),
        text="",
        of=f"{SURFACE}:{id}",
        deleted=True,
    )


def interacted(
    answers: Answers, interaction: discord.Interaction, answer: InteractionAnswer
) -> Command | Click | SpawnForm | Shortcut:
    data, card = data_of(interaction), interaction.message
    origin = place_of(interaction.channel, interaction.channel_id)
    arrival = Arrival(
        id=f"{SURFACE}:{interaction.id}",
        speaker=speaker(interaction.user),
        origin=origin.but(message=str(card.id)) if card and not card.flags.ephemeral else origin,
        answer=answer,
        direct=interaction.guild_id is None,
        dismiss=answer.dismiss,
    )
    common = vars(arrival)
    if target := data.get("target_id"):
        channel = cast("discord.abc.MessageableChannel", interaction.channel)
        said = discord.Message(
            state=interaction._state, channel=channel, data=data["resolved"]["messages"][target]
        )
        chosen = message(answers, said, channel)
        return Shortcut(**vars(replace(arrival, origin=chosen.origin)), message=chosen)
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


def _name(client: discord.Client, users: dict[int, str], kind: str, id: int) -> str | None:
    if kind == "@":
        return users.get(id) or getattr(client.get_user(id), "name", None)
    if kind == "#":
        return getattr(client.get_channel(id), "name", None)
    return next((role.name for guild in client.guilds if (role := guild.get_role(id))), None)
