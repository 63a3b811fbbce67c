"""One person on Slack or Discord. `terminal.py` has the same methods for the terminal.

A driver sees only what was posted after it was made. Each method that reads waits until it can answer.
"""

import asyncio
import re
from dataclasses import dataclass

from pinard_bot.platforms.discord.commands import path_of
from tests.journeys.surfaces.team import ACCOUNTS, start
from tests.standins import discord, slack

SESSION = re.compile(r"api--api-\w+")


def session_of(card):
    """The session that a card's buttons act on. Its text does not say."""
    return found[0] if (found := SESSION.search(str(card.controls()))) else ""


@dataclass
class Thread:
    session: str
    root: object = None


class OnPlatform:
    def __init__(self, fake, person="lead"):
        self.fake, self.name, self.user = fake, person, ACCOUNTS[person][self.surface]
        self._earlier = {*fake.posts(), *fake.messages()}
        self._uploaded = len(fake.uploads)

    def as_person(self, person):
        return type(self)(self.fake, person)

    async def until(self, condition):
        return await self.fake.until(condition)

    async def spawn(self, task):
        await self.command("spawn", "api", task)
        return await self.thread(task.partition("\n")[0])

    async def thread(self, text):
        """Of the session with that name, or whose root message has the text."""
        root = await self.until(lambda: next(filter(self._is_open, self.roots_of(text)), None))
        return Thread(session_of(root), root)

    def roots_of(self, text):
        return [m for m in self.roots() if text in m or text == session_of(m)]

    def roots(self):
        return [m for m in self.fake.messages() if m.user == self.bot and m not in self._earlier]

    async def reply(self, thread, text, files=None):
        return await self.fake.say(self.user, text, thread=thread.root, files=files)

    async def mention(self, text, thread=None, files=None):
        return await self.fake.mention(self.user, text, thread=thread and thread.root, files=files)

    async def click(self, post, label):
        await self.fake.click(self.user, post, label)

    async def kill(self, thread):
        await self.until(lambda: "Kill" in thread.root.buttons)
        await self.click(thread.root, "Kill")
        await self.click(await self.told("Its work is saved first", "Kill it"), "Kill it")

    def posts(self, thread, text=""):
        """Progress quotes the agent too, so it is left out."""
        return [
            m
            for m in self.fake.thread(thread.root)
            if m.user == self.bot and text in m and "Working…" not in m
        ]

    async def posted(self, thread, text, button=None):
        found = await self.until(
            lambda: [m for m in self.posts(thread, text) if button in (None, *m.buttons)]
        )
        return found[-1]

    async def told(self, text, button=None):
        """The private answer that has the text."""

        def answers():
            new = (m for m in self.fake.private(self.user) if m not in self._earlier)
            return [m for m in new if text in m and button in (None, *m.buttons)]

        return (await self.until(answers))[-1]

    async def progress(self, thread, text):
        def found():
            return [m for m in (thread.root, *self.fake.thread(thread.root)) if "Working…" in m and text in m]

        return (await self.until(found))[0]

    async def status(self, thread, words):
        await self.until(lambda: words in thread.root)

    async def receipt(self, reply, status):
        await self.until(lambda: reply.reactions == [self.receipts[status]])

    async def closed(self, card, words):
        await self.until(lambda: words in card and not card.buttons)

    def whole(self, thread):
        """All that the thread gives to read, files included."""
        files = [file.text for file in self.fake.uploads[self._uploaded :]]
        return "\n".join([*files, *(post.text for post in self.posts(thread))])


class OnSlack(OnPlatform):
    surface, bot, everyone = "slack", slack.BOT_USER, "<!channel>"
    receipts = {"queued": "hourglass_flowing_sand", "done": "white_check_mark", "failed": "x"}

    async def ready(self):
        await self.until(lambda: self.fake.open_sockets)
        return self

    async def command(self, *words):
        await self.fake.command(self.user, " ".join(words))

    async def answer(self, post, label, text):
        """Click a button that asks a question, and answer that."""
        await self.click(post, label)
        form = await self.until(lambda: next((view for view in self.fake.views if view.open), None))
        (field,) = [block["block_id"] for block in form.body["blocks"] if block["type"] == "input"]
        await self.fake.submit(self.user, form, {field: text})

    def pinged(self, post):
        return {ping.removeprefix("@") for ping in post.pings}

    def _is_open(self, root):
        return True


class OnDiscord(OnPlatform):
    surface, bot, everyone = "discord", discord.BOT_USER, "@everyone"
    receipts = {"queued": "⏳", "done": "✅", "failed": "❌"}

    async def ready(self):
        await self.until(lambda: self.fake.open_sockets and self.fake.commands)
        return self

    async def command(self, verb, *arguments):
        """Fills the options in their registered order. Line breaks need the form."""
        if verb == "spawn" and "\n" in arguments[-1]:
            await self.fake.command(self.user, verb)
            await self._fill(*arguments)
        else:
            path = path_of(verb)
            await self.fake.command(
                self.user, path, **dict(zip(self.fake.options(path), arguments, strict=False))
            )

    async def answer(self, post, label, text):
        await self.click(post, label)
        await self._fill(text)

    async def told(self, text, button=None):
        """The answer to a message waits behind a button."""
        pressing = asyncio.create_task(self._press_show())
        try:
            return await super().told(text, button)
        finally:
            pressing.cancel()

    async def _press_show(self):
        pressed = []

        def unread():
            mine = (m for m in self.fake.posts() if m.buttons == ["Show"] and self.user in m.pings)
            return next((m for m in mine if m not in pressed), None)

        while True:
            pressed.append(await self.until(unread))
            await self.click(pressed[-1], "Show")

    def roots(self):
        return [m for m in super().roots() if m.buttons != ["Show"]]

    async def _fill(self, *values):
        form = await self.until(lambda: next((form for form in self.fake.forms if form.open), None))
        await self.fake.submit(self.user, form, dict(zip(form.fields, values, strict=True)))

    def pinged(self, post):
        return post.pings

    def _is_open(self, root):
        return root.thread


async def on_both(site, slack, discord, task, env):
    """Start the site and a session. Returns each platform's driver, with the session's thread there."""
    await start(site, slack=slack, discord=discord, env=env)
    # Two people, so that a card names who won a race, and each keeps within their limit of commands.
    chats = [await OnSlack(slack).ready(), await OnDiscord(discord, "operator").ready()]
    session = await site.spawn(task)
    return {chat: await chat.thread(session) for chat in chats}
