"""The one object that tests hold."""

from .faults import Faults
from .methods import permalink
from .people import People
from .records import APP_TOKEN, BOT_TOKEN, BOT_USER, Channel
from .server import Server
from .workspace import Workspace


class FakeSlack:
    channel = "C0GENERAL"

    def __init__(self, *, ping_seconds=10, manifest=None, published_limits=False):
        self._workspace = workspace = Workspace(ping_seconds, manifest)
        self._people = people = People(workspace, self.channel)
        faults, sockets = Faults(), workspace.sockets
        self._server = Server(workspace, faults, people.responders)
        self.add_channel(self.channel)

        self.say, self.mention, self.command = people.say, people.mention, people.command
        self.click, self.submit, self.redeliver = people.click, people.submit, people.redeliver
        self.open_home, self.click_at_home, self.homes = (
            people.open_home,
            people.click_at_home,
            workspace.homes,
        )
        self.edit, self.retract, self.answers_to = people.edit, people.retract, people.answers_to
        self.alert, self.shortcut, self.stop = people.alert, people.shortcut, people.stop
        self.backfill, self.invite, self.statuses = people.backfill, people.invite, workspace.statuses
        self.dm, self.scopes = workspace.dm, workspace.scopes

        self.views, self.uploads, self.calls = workspace.views, workspace.uploads, workspace.calls
        self.violations, self.envelopes = workspace.violations, sockets.envelopes

        self.fail, self.delay, self.heal = faults.fail, faults.delay, faults.heal
        self.rate_limit, self.early_calls = faults.rate_limit, faults.early_calls
        self.keep_published_limits = faults.keep_published_limits
        if published_limits:
            self.keep_published_limits()
        self.drop_sockets, self.go_silent, self.refresh_sockets = (
            sockets.drop,
            sockets.silence,
            sockets.refresh,
        )

    async def __aenter__(self):
        await self._server.start()
        return self

    async def __aexit__(self, *_):
        await self._server.stop()

    @property
    def env(self):
        return {
            "SLACK_BOT_TOKEN": BOT_TOKEN,
            "SLACK_APP_TOKEN": APP_TOKEN,
            "PINARD_SLACK_API_URL": f"{self._workspace.origin}/api/",
        }

    @property
    def open_sockets(self):
        return len(self._workspace.sockets.open)

    @property
    def pongs(self):
        return self._workspace.sockets.pongs

    @property
    def share_seconds(self):
        return self._workspace.share_seconds

    @share_seconds.setter
    def share_seconds(self, seconds):
        self._workspace.share_seconds = seconds

    def add_channel(self, channel, *, member=True, private=False, people=(), shared=False):
        """Call it again to invite or remove the bot."""
        kind = "group" if private else "channel"
        self._workspace.channels[channel] = Channel(channel, kind, member, set(people), shared)
        return channel

    def conversation(self, *people, member=False):
        """A direct message between two people or, with more or with the bot as a member, a group message."""
        kind = "im" if len(people) == 2 and not member else "mpim"
        id = ("D" if kind == "im" else "C") + "".join(user[1:] for user in people)
        self._workspace.channels[id] = Channel(id, kind, member, set(people))
        return id

    def guest(self, user):
        self._workspace.users[user] = {"is_restricted": True}
        return user

    def outsider(self, user):
        """A person of another organisation, met through Slack Connect."""
        self._workspace.users[user] = {"team_id": "T0OTHER"}
        return user

    def link(self, message):
        return permalink(self._workspace, message)

    def lock(self, root):
        self._people.message(root).locked = True

    def messages(self, channel=None):
        return [m for m in self._workspace.public(channel or self.channel) if not m.thread_ts]

    def thread(self, root):
        return self._workspace.replies(self._people.message(root))

    def private(self, user):
        return [m for m in self._workspace.messages if m.only_for == user]

    def posts(self):
        return [m for m in self._workspace.messages if m.user == BOT_USER]

    def find(self, text="", *, button=None):
        posts = (m for m in reversed(self.posts()) if not m.only_for)
        return next((m for m in posts if text in m and (button is None or button in m.buttons)), None)

    def calls_to(self, method):
        return [call for call in self.calls if call.method == method]

    async def until(self, predicate, timeout=20):
        __tracebackhide__ = True
        try:
            return await self._workspace.changes.until(predicate, timeout)
        except TimeoutError:
            raise AssertionError(f"Still false after {timeout} s.\n{self.transcript()}") from None

    def transcript(self):
        lines = [f"{self.open_sockets} open sockets"]
        in_order = sorted(self._workspace.messages, key=lambda m: (m.thread_ts or m.ts, m.ts))
        for channel in self._workspace.channels:
            lines.append(f"#{channel}")
            lines += [f"{'    ' if m.thread_ts else ''}  {m}" for m in in_order if m.channel == channel]
        lines += [f"refused: {call.method}: {call.error}" for call in self.calls if call.error][-10:]
        lines += [f"violation: {violation}" for violation in self.violations]
        return "\n".join(lines)
