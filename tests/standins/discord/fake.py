"""The one object that tests hold."""

from .faults import Faults
from .people import People
from .records import BOT_USER, DEFAULT, GUILD, REPLY, THREADS, TOKEN
from .server import PREFIX, Server
from .world import World


def _setting(name):
    return property(
        lambda self: getattr(self._world, name), lambda self, value: setattr(self._world, name, value)
    )


def _said(messages):
    return [m for m in messages if m.type in (DEFAULT, REPLY)]


class FakeDiscord:
    guild = GUILD
    channel = "900000000000000010"
    message_content = _setting("message_content")
    in_guild = _setting("in_guild")
    outsiders = _setting("outsiders")

    def __init__(self, *, message_content=True, heartbeat_seconds=41.25, published_limits=False):
        self._world = world = World(heartbeat_seconds)
        people, faults = People(world, self.channel), Faults()
        self._server = Server(world, faults)
        self.message_content = message_content
        world.add_channel(self.channel)

        self.say, self.mention, self.command = people.say, people.mention, people.command
        self.alert, self.shortcut = people.alert, people.shortcut
        self.start_thread, self.post_in_forum = people.start_thread, people.post_in_forum
        self.edit, self.retract = people.edit, people.retract
        self.click, self.submit, self.complete = people.click, people.submit, people.complete
        self.options, self.add_channel, self.dm = people.options, world.add_channel, world.dm
        self.delete, self.unfurl, self.permissions = world.delete, world.unfurl, world.permissions

        self.forms, self.uploads, self.calls = world.forms, world.uploads, world.calls
        self.violations, self.identifies = world.violations, world.gateway.identifies

        self.fail, self.delay, self.heal = faults.fail, faults.delay, faults.heal
        self.rate_limit, self.early_calls = faults.rate_limit, faults.early_calls
        self.keep_published_limits = faults.keep_published_limits
        if published_limits:
            self.keep_published_limits()
        self.allow, self.close_before_hello = faults.allow, world.gateway.close_before_hello
        self.drop_sockets, self.go_silent = world.gateway.drop, world.gateway.silence

    async def __aenter__(self):
        await self._server.start()
        return self

    async def __aexit__(self, *_):
        await self._server.stop()

    @property
    def env(self):
        return {"DISCORD_TOKEN": TOKEN, "PINARD_DISCORD_API_URL": self._world.origin + PREFIX}

    @property
    def open_sockets(self):
        return len(self._world.gateway.open)

    @property
    def commands(self):
        return [command for scope in self._world.commands.values() for command in scope]

    @property
    def interactions(self):
        return list(self._world.interactions.values())

    def archive(self, root, *, locked=False):
        self._world.update_thread(root.thread, archived=True, locked=locked)

    def expire_tokens(self):
        """As if 15 minutes had passed since every interaction so far."""
        for interaction in self.interactions:
            interaction.expired = True

    def messages(self, channel=None):
        return _said(self._world.public(self._world.channels[channel or self.channel]))

    def thread(self, root):
        return [m for m in _said(self._world.public(root.thread)) if m is not root] if root.thread else []

    def private(self, user):
        """Ephemeral answers, and the bot's direct messages."""
        return [m for m in self.posts() if user in (m.only_for, m.channel.recipient)]

    def posts(self):
        return [m for m in _said(self._world.messages) if m.user == BOT_USER]

    def find(self, text="", *, button=None):
        posts = (m for m in reversed(self.posts()) if not m.only_for)
        return next((m for m in posts if text in m and (button is None or button in m.buttons)), None)

    def calls_to(self, name):
        return [call for call in self.calls if call.method == name]

    async def until(self, predicate, timeout=20):
        __tracebackhide__ = True
        try:
            return await self._world.changes.until(predicate, timeout)
        except TimeoutError:
            raise AssertionError(f"Still false after {timeout} s.\n{self.transcript()}") from None

    def transcript(self):
        lines = [f"{self.open_sockets} open sockets"]
        for channel in self._world.channels.values():
            lines.append(f"{'thread ' if channel.kind in THREADS else '#'}{channel.id}")
            lines += [f"  {m}" for m in self._world.messages if m.channel is channel]
        lines += [f"refused: {call.method}: {call.error}" for call in self.calls if call.error][-10:]
        lines += [f"violation: {violation}" for violation in self.violations]
        return "\n".join(lines)
