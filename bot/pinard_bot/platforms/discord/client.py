"""The discord.py client: which event becomes which call of the listener, and staying connected.

The library resumes a dropped socket. After any other failure it would wait up to a quarter of an hour, so a
new client is started here instead.
"""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace
from functools import partial

import discord
import yarl
from discord.gateway import DiscordWebSocket
from discord.http import Route

from pinard_bot.model.platform import Amendment, Command, Listener, Rejected, Shortcut, SlowDown, TryAgain
from pinard_bot.platforms import network
from pinard_bot.platforms.discord import arrivals, commands, embeds
from pinard_bot.platforms.discord.answers import Answers, InteractionAnswer
from pinard_bot.platforms.discord.api import BAD_TOKEN, Api, reaching
from pinard_bot.platforms.discord.rate_limits import wait_briefly
from pinard_bot.platforms.discord.settings import (
    API_URL,
    INTENTS,
    MESSAGE_CONTENT,
    NO_MESSAGE_CONTENT,
    SURFACE,
)
from pinard_core.model.errors import PinardError, Unavailable
from pinard_core.model.sessions import Origin
from pinard_core.system.service import pauses

log = logging.getLogger(__name__)
# The library warns that it cannot do voice, which reads like a fault.
discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False

_LOST = "The connection to Discord was lost. Pinard is reconnecting."
# Discord gives up on an interaction after this long.
_RESPONSE_SECONDS = 3
# A gateway that sends nothing for this long, not even the answer to a heartbeat, is given up.
_SILENCE_SECONDS = 60
# The library tries to resume without a pause, and for ever.
_MOST_RESUMES = 3
_PAUSES = (0.2, 5)
_BAD_TOKEN, _INTENT_REFUSED = 4004, 4014


class Client(discord.Client):
    def __init__(
        self,
        listener: Listener,
        on_login: Callable[[Answers], None],
        *,
        content: bool = True,
        proxy: str | None = None,
    ) -> None:
        """`on_login` is called once it has logged in. `content` asks for the privileged intent."""
        super().__init__(
            intents=_intents(content=content),
            allowed_mentions=discord.AllowedMentions.none(),
            max_messages=None,
            heartbeat_timeout=_SILENCE_SECONDS,
            proxy=proxy,
        )
        wait_briefly(self)
        self._listener = listener
        self._on_login = on_login
        self._api = Api(self)
        self._answers = Answers(self._api)
        # The library gives each event a task. These keep the order of arrival.
        self._messages, self._interactions = asyncio.Lock(), asyncio.Lock()
        self.was_connected = False
        self._losses = 0

    async def setup_hook(self) -> None:
        self._on_login(self._answers)
        request, id = "PUT /applications/{application_id}/commands", str(self.application_id)
        try:
            await self._api.call("register /pinard", request, commands.manifest(), application_id=id)
        except (Rejected, SlowDown) as error:
            self._listener.limited("commands", f"/pinard may be missing or out of date. {error}")
        else:
            self._listener.limited("commands", "")

    async def on_connect(self) -> None:
        # `on_ready` comes two seconds after the first messages can.
        self.was_connected = True
        self._listener.limited("content", "" if self.intents.message_content else NO_MESSAGE_CONTENT)
        await self.on_resumed()

    async def on_resumed(self) -> None:
        self._losses = 0
        self._listener.connected()

    async def on_disconnect(self) -> None:
        if self.was_connected:
            self._listener.disconnected(_LOST)

    def dispatch(self, event: str, /, *args: object, **kwargs: object) -> None:
        super().dispatch(event, *args, **kwargs)
        # Not in `on_disconnect`, which runs as a task while the library is already connecting again.
        if event == "disconnect":
            self._losses += 1
            if self._losses > _MOST_RESUMES:
                raise TryAgain("Discord keeps closing the connection.")

    async def on_message(self, message: discord.Message) -> None:
        if message.author == self.user or not arrivals.is_said(message):
            return
        async with self._messages:
            try:
                channel: discord.abc.Snowflake = message.channel
                if isinstance(channel, discord.PartialMessageable):
                    channel = await self._api.channel(channel.id)
                self._listener.received(arrivals.message(self._answers, message, channel))
            except PinardError as error:
                log.warning("A message's channel could not be looked up, so history is read again. %s", error)
                self._listener.connected()

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        said = event.message
        # A link that unfolds is an update too, with no time of editing.
        if said.edited_at and not said.author.bot and arrivals.is_said(said):
            await self._amended(event.channel_id, partial(arrivals.edit, self._answers, said))

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        await self._amended(event.channel_id, partial(arrivals.deletion, self._answers, event.message_id))

    async def _amended(self, channel: int, amendment: Callable[[discord.abc.Snowflake], Amendment]) -> None:
        async with self._messages:
            try:
                self._listener.received(amendment(await self._api.channel(channel)))
            except PinardError as error:
                log.warning("A change to a message was dropped, as its channel is unknown. %s", error)

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        answer, data = InteractionAnswer(self._answers, interaction), arrivals.data_of(interaction)
        action, question = embeds.pressed(data.get("custom_id", ""))
        if interaction.type is discord.InteractionType.autocomplete:
            await _in_time(self._suggest(interaction, answer))
        elif action.startswith(embeds.SHOW):
            try:
                await self._answers.show(action.removeprefix(embeds.SHOW), interaction)
            except PinardError as error:
                log.warning("An answer was not shown. %s", error)
        elif question:
            await _in_time(answer.open_form(embeds.question_form(action, question)))
        else:
            await self._take(interaction, answer)

    async def _take(self, interaction: discord.Interaction, answer: InteractionAnswer) -> None:
        incoming = arrivals.interacted(self._answers, interaction, answer)
        if isinstance(incoming, Command) and incoming.trigger:
            # A form can only be the first response.
            self._listener.received(incoming)
            return
        acknowledged = asyncio.create_task(_in_time(answer.acknowledge()))
        async with self._interactions:
            if await acknowledged:
                if isinstance(incoming, Shortcut):
                    incoming = await self._within_reach(incoming, interaction)
                self._listener.received(incoming)

    async def _within_reach(self, shortcut: Shortcut, interaction: discord.Interaction) -> Shortcut:
        """The menu is offered even where the bot is not let in. Then the work goes to a direct message."""
        with contextlib.suppress(Unavailable):
            with contextlib.suppress(Rejected):
                if shortcut.direct or interaction.app_permissions.view_channel:
                    # Permissions do not say whether the bot is in a private thread. This is refused if not.
                    await self._api.channel(interaction.channel_id or 0)
                    return shortcut
            with contextlib.suppress(Rejected):
                direct = await self._api.direct_channel(shortcut.speaker.user)
                return replace(shortcut, origin=Origin(surface=SURFACE, thread=direct), direct=True)
        return shortcut

    async def _suggest(self, interaction: discord.Interaction, answer: InteractionAnswer) -> None:
        verb, options = commands.chosen(arrivals.data_of(interaction))
        option = next(option for option in options if option.get("focused"))
        speaker = arrivals.speaker(interaction.user)
        suggested = await self._listener.suggest(speaker, verb, option["name"], option["value"])
        await answer.suggest(commands.choices(suggested))


async def _in_time(response: Awaitable[None]) -> bool:
    """Respond. False if Discord told the person that it failed: they will repeat it, so do not act."""
    try:
        async with reaching("take an answer", _RESPONSE_SECONDS):
            await response
    except Rejected as error:
        log.warning("An interaction was dropped. %s", error)
        return False
    except Unavailable as error:
        log.warning("An interaction may not have been acknowledged. %s", error)
    return True


async def stay_connected(
    token: str, api_url: str, listener: Listener, on_login: Callable[[Answers], None]
) -> None:
    Route.BASE = api_url
    content, waits = True, pauses(*_PAUSES)
    while True:
        client = Client(listener, on_login, content=content, proxy=network.proxy_for(api_url))
        try:
            await _serve(client, token)
        except discord.ConnectionClosed as closed:
            if closed.code != _INTENT_REFUSED or not content:
                raise _refusal(closed.code) from None
            content = False
        except SlowDown as error:
            listener.disconnected(f"Discord asked Pinard to wait {error.seconds:g} s before connecting.")
            await asyncio.sleep(error.seconds)
        except TryAgain as error:
            listener.disconnected(f"{error} Pinard is trying again.")
            waits = pauses(*_PAUSES) if client.was_connected else waits
            await asyncio.sleep(next(waits))


@contextlib.asynccontextmanager
async def logged_in(token: str, api_url: str) -> AsyncIterator[Api]:
    """Requests alone: no gateway is opened, and no command registered."""
    Route.BASE = api_url
    async with discord.Client(intents=_intents(content=True), proxy=network.proxy_for(api_url)) as client:
        wait_briefly(client)
        await _log_in(client, token)
        yield Api(client)


def _intents(*, content: bool) -> discord.Intents:
    return discord.Intents._from_value(sum(INTENTS.values()) | (MESSAGE_CONTENT if content else 0))


async def _log_in(client: discord.Client, token: str) -> None:
    async with reaching(f"let Pinard log in (check {API_URL}, if it is set)", 30):
        await client.login(token)


async def _serve(client: Client, token: str) -> None:
    async with client:
        await _log_in(client, token)
        # The library would use its built-in address, whatever the API's is.
        gateway = await Api(client).call("name its gateway", "GET /gateway/bot")
        DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(gateway["url"])
        allowance = gateway["session_start_limit"]
        if not allowance["remaining"]:
            # Connecting past the day's allowance makes Discord reset the token.
            raise SlowDown(allowance["reset_after"] / 1000)
        async with reaching("connect", None):
            try:
                await client.connect(reconnect=False)
            except AttributeError:
                # How the library fails when its first socket closes before HELLO: it has none to resume.
                if client.ws is not None:
                    raise
    raise TryAgain("Discord closed the connection.")


def _refusal(code: int) -> Rejected:
    return Rejected(BAD_TOKEN if code == _BAD_TOKEN else f"Discord closed the connection with code {code}.")
