"""Slack's stand-in and Discord's behind the same methods, so that a round can be played in either."""

import json
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Iterator
from functools import lru_cache

from benchmarks.campaign.history import Click
from pinard_bot.platforms.discord.commands import path_of
from tests.standins import discord, slack
from tests.standins.slack.text import shown

Message = slack.Message | discord.Message
NOT_ACKNOWLEDGED = (slack.NotAcknowledged, discord.NotAcknowledged)
ASK = re.compile(r"(?:^| · )ask (\w{8})\b", re.MULTILINE)


def text_of(message: Message) -> str:
    return _text(message, len(message.edits))


@lru_cache(4096)
def _text(message: Message, _edits: int) -> str:
    return str(message.text)


class Chat(ABC):
    """People are named as in `vignes.yaml`."""

    name: str
    bot: str
    fake: slack.FakeSlack | discord.FakeDiscord
    # The calls that fail while the link is cut.
    _calls: tuple[str, ...]

    def roots(self, words: str) -> list[Message]:
        """The messages with those words that begin a thread."""
        found = (root for root in self.fake.messages() if words in text_of(root))
        return [root for root in found if not ASK.search(text_of(root))]

    def sessions(self, name: str = "") -> list[Message]:
        return self.roots(f"order {name}-0 " if name else "order ")

    def posts(self, root: Message) -> list[Message]:
        return [post for post in self.fake.thread(root) if post.user == self.bot and not post.only_for]

    def cut(self, seconds: float, choice: int) -> None:
        mended = time.monotonic() + seconds
        for call in self._calls:
            self.fake.fail(call, times=None, match=lambda _: time.monotonic() < mended)
        self._drop(choice)

    @abstractmethod
    def _drop(self, choice: int) -> None: ...

    @abstractmethod
    def account(self, person: str) -> str: ...

    @abstractmethod
    def is_open(self, root: Message) -> bool:
        """Whether its thread is there to reply in."""

    @abstractmethod
    async def command(self, person: str, verb: str, *values: str) -> None: ...

    @abstractmethod
    async def click(self, person: str, card: Message, label: str) -> None: ...

    @abstractmethod
    async def repeat(self, reply: Message) -> None:
        """Deliver a reply again, if the platform ever does."""

    @abstractmethod
    def answers(self, words: str) -> list[str]:
        """The private answers to the commands with those words."""

    @abstractmethod
    def clicks(self) -> Iterator[Click]: ...

    @abstractmethod
    def keys(self) -> list[str]:
        """The key that each of the bot's posts carries."""


class Slack(Chat):
    name, bot = "slack", slack.BOT_USER
    _calls = ("apps.connections.open", "chat.postMessage", "chat.update", "response_url")

    def __init__(self) -> None:
        self.fake = slack.FakeSlack()

    def _drop(self, choice: int) -> None:
        self.fake.drop_sockets()

    def account(self, person: str) -> str:
        return f"U0{person.upper()}"

    def is_open(self, root: Message) -> bool:
        return True

    async def command(self, person: str, verb: str, *values: str) -> None:
        await self.fake.command(self.account(person), " ".join((verb, *values)))

    async def click(self, person: str, card: Message, label: str) -> None:
        await self.fake.click(self.account(person), card, label)

    async def repeat(self, reply: Message) -> None:
        if reply.envelopes:
            await self.fake.redeliver(reply.envelopes[0])

    def answers(self, words: str) -> list[str]:
        commands = (sent for sent in self.fake.envelopes if sent.type == "slash_commands")
        return [text for sent in commands if words in sent.payload["text"] for text in self._answers(sent)]

    def _answers(self, sent: slack.Envelope) -> list[str]:
        return [answer.text for answer in self.fake.answers_to(sent)]

    def clicks(self) -> Iterator[Click]:
        for sent in (sent for sent in self.fake.envelopes if sent.type == "interactive"):
            _, ask, option = sent.payload["actions"][0]["value"].split(":")
            person = sent.payload["user"]["id"].removeprefix("U0").lower()
            yield Click(ask, person, option, shown(sent.payload["message"]["blocks"]), self._answers(sent))

    def keys(self) -> list[str]:
        return [json.dumps(post.metadata) for post in self.fake.posts() if post.metadata]


class Discord(Chat):
    name, bot = "discord", discord.BOT_USER
    _calls = ("get_bot_gateway", "create_message", "update_message", "follow_up")

    def __init__(self) -> None:
        self.fake = discord.FakeDiscord()
        self._accounts: dict[str, str] = {}
        self._commands: list[tuple[str, discord.Interaction]] = []
        self._clicks: list[tuple[tuple[str, str, str, str], discord.Interaction]] = []

    def _drop(self, choice: int) -> None:
        # Discord replays what a resumed connection missed. Otherwise the bot has to catch up.
        self.fake.drop_sockets(resumable=bool(choice % 2))

    def account(self, person: str) -> str:
        return self._accounts.setdefault(person, str(8 * 10**17 + len(self._accounts)))

    def is_open(self, root: Message) -> bool:
        return bool(root.thread)

    async def command(self, person: str, verb: str, *values: str) -> None:
        if not self.fake.commands:
            raise discord.NotAcknowledged("the bot has not registered its commands yet")
        options = dict(zip(self.fake.options(path := path_of(verb)), values, strict=False))
        await self._send(
            self.fake.command(self.account(person), path, **options), self._commands, str(values)
        )

    async def click(self, person: str, card: Message, label: str) -> None:
        *_, ask, option = card.controls()[card.buttons.index(label)]["custom_id"].split(":")
        click = (ask, person, option, card.text)
        await self._send(self.fake.click(self.account(person), card, label), self._clicks, click)

    async def _send(self, gesture: Awaitable[object], sent: list, what: object) -> None:
        """It is noted even with no acknowledgement, as the bot may have acted on it."""
        place, connected = len(self.fake.interactions), self.fake.open_sockets
        try:
            await gesture
        finally:
            if connected:
                sent.append((what, self.fake.interactions[place]))

    async def repeat(self, reply: Message) -> None:
        """Discord repeats nothing outside a resumed connection."""

    def answers(self, words: str) -> list[str]:
        return [text for values, sent in self._commands if words in values for text in self._answers(sent)]

    def _answers(self, sent: discord.Interaction) -> list[str]:
        calls = (call.args for call in self.fake.calls_to("follow_up") if call.args["token"] == sent.token)
        later = [
            discord.Message(sent.channel, self.bot, embeds=args["body"].get("embeds", [])) for args in calls
        ]
        first = [sent.original] if sent.original and sent.original is not sent.message else []
        return [answer.text for answer in (*first, *later) if answer.text]

    def clicks(self) -> Iterator[Click]:
        return (Click(*click, self._answers(sent)) for click, sent in self._clicks)

    def keys(self) -> list[str]:
        public = (post for post in self.fake.posts() if not post.only_for)
        return [post.embeds[0]["url"] for post in public if post.embeds and "url" in post.embeds[0]]
