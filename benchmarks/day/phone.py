"""The person's only tool: Slack. It keeps every click, and every message as it arrived."""

from benchmarks.day.measure import Post
from tests.journeys.slack.talk import LEAD
from tests.standins.slack import FakeSlack, Message

_CALLS = {f"@{LEAD}", "!channel", "!here", "!everyone"}


class Phone:
    def __init__(self, slack: FakeSlack) -> None:
        self._slack = slack
        self.clicks: list[str] = []
        self.posts: dict[str, Post] = {}

    async def listen(self) -> None:
        """Until cancelled. An edit can remove a mention, so messages are read as they come."""
        await self._slack.until(self._take_in, None)

    def _take_in(self) -> None:
        for message in self._slack.posts():
            if message.ts not in self.posts and not message.only_for:
                self.posts[message.ts] = Post(
                    message.ts,
                    message.thread_ts or message.ts,
                    message.text,
                    mentions=bool(message.pings & _CALLS),
                    direct=message.channel.startswith("D"),
                )

    def messages(self) -> list[Message]:
        return [message for message in self._slack.posts() if message.only_for in (None, LEAD)]

    async def press(self, message: Message, label: str) -> None:
        self.clicks.append(label)
        before = len(self._slack.private(LEAD))
        await self._slack.click(LEAD, message, label)
        if label == "Kill":
            await self.press(await self._answer(before, "Its work is saved first"), "Kill it")

    async def command(self, text: str) -> None:
        self.clicks.append(f"/pinard {text.split()[0]}")
        await self._slack.command(LEAD, text)

    async def listing(self, command: str, words: str) -> Message:
        """Type a command, and wait for its private answer."""
        before = len(self._slack.private(LEAD))
        await self.command(command)
        return await self._answer(before, words)

    async def _answer(self, before: int, words: str) -> Message:
        return await self._slack.until(
            lambda: next((answer for answer in self._slack.private(LEAD)[before:] if words in answer), None)
        )

    async def hand_out(self, task: str) -> None:
        """The day's tasks are its input, so they are counted apart from the clicks that Pinard asks for."""
        await self._slack.command(LEAD, f"spawn api Do {task}")
