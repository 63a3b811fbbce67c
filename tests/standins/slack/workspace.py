"""The workspace's state, and the events that its changes send to the app."""

import time

import yaml

from tests.support.paths import CHECKOUT

from .changes import Changes
from .records import APP, BOT, BOT_USER, TEAM, Channel, Message, Refused, new_id
from .sockets import Sockets

MANIFEST = CHECKOUT / "manifests" / "slack-app.yaml"
EVENT_SCOPES = {
    "agent_session_stopped": "chat:write",
    "app_home_opened": None,
    "app_mention": "app_mentions:read",
    "message.channels": "channels:history",
    "message.groups": "groups:history",
    "message.im": "im:history",
    "message.mpim": "mpim:history",
}


class Workspace:
    def __init__(self, ping_seconds, manifest):
        self.manifest = manifest or yaml.safe_load(MANIFEST.read_text())
        self.scopes = set(self.manifest["oauth_config"]["scopes"]["bot"])
        self.origin = None
        self.channels = {}
        self.messages = []
        self.files = {}
        self.uploads = []
        self.share_seconds = 0
        self.views = []
        self.homes = {}
        # What users.info adds for a guest or a person of another organisation, and other bots' names.
        self.users = {}
        self.bots = {BOT: "pinard"}
        # Each thread's statuses, oldest first, by its root's timestamp.
        self.statuses = {}
        self.triggers = {}
        self.calls = []
        self.violations = []
        self.changes = Changes()
        self.sockets = Sockets(self.changes, self.violations, ping_seconds)
        self._microseconds = 0

    def require_scope(self, scope):
        if scope not in self.scopes:
            raise Refused("missing_scope", needed=scope, provided=",".join(sorted(self.scopes)))

    def dm(self, user):
        channel = Channel(f"D{user[1:]}", "im", people={user})
        return self.channels.setdefault(channel.id, channel).id

    def visible_channel(self, channel_id):
        channel = self.channels.get(channel_id)
        if channel is None or (channel.kind != "channel" and not channel.member):
            raise Refused("channel_not_found")
        return channel

    def joined_channel(self, channel_id):
        channel = self.visible_channel(channel_id)
        if not channel.member:
            raise Refused("not_in_channel")
        return channel

    def public(self, channel_id):
        return [m for m in self.messages if m.channel == channel_id and not m.only_for]

    def replies(self, root):
        return [m for m in self.public(root.channel) if m.thread_ts == root.ts]

    def lookup(self, channel_id, ts):
        return next(
            (m for m in self.messages if m.ts == ts and m.channel == channel_id and not m.only_for), None
        )

    def new_trigger(self, user):
        self.triggers[trigger := new_id("trigger.")] = (user, time.monotonic())
        return trigger

    def post(self, channel_id, user, thread_ts=None, **fields):
        # A reply to a reply joins the same thread; one to a missing message lands in the channel.
        parent = thread_ts and self.lookup(channel_id, thread_ts)
        root_ts = (parent.thread_ts or parent.ts) if parent else None
        message = Message(channel_id, self._next_ts(), user, thread_ts=root_ts, **fields)
        self.messages.append(message)
        channel, event = self.channels[channel_id], message.wire()
        channel.people.add(user)
        # Slack sends a mention's two events in either order. This is the harder one.
        if f"<@{BOT_USER}>" in message.raw_text and channel.kind != "im":
            self.announce_mention(message)
        if channel.shared and message.files:
            event["files"] = [file.stub() for file in message.files]
        self._announce(message, event)
        return message

    def announce_mention(self, message):
        event = {key: value for key, value in message.wire().items() if key not in ("files", "subtype")}
        self._emit(message, "app_mention", event | {"type": "app_mention"})

    def backfill(self, root, user, texts):
        replies = [Message(root.channel, self._next_ts(), user, text, thread_ts=root.ts) for text in texts]
        self.messages += replies
        return replies

    def edit(self, message, **fields):
        before = message.wire()
        message.edits.append(message.text)
        vars(message).update(fields)
        self._amend(message, "message_changed", message=message.wire(), previous_message=before)

    def delete(self, message):
        self.messages.remove(message)
        self._amend(message, "message_deleted", deleted_ts=message.ts, previous_message=message.wire())

    def _amend(self, subject, subtype, **fields):
        event = {"type": "message", "subtype": subtype, "hidden": True, "ts": self._next_ts(), **fields}
        self._announce(subject, event)

    def _announce(self, message, event):
        channel = self.channels[message.channel]
        self._emit(message, f"message.{channel.family}", event | {"channel_type": channel.kind})
        self.changes.notify()

    def _emit(self, message, subscription, event):
        if message.only_for or not self.channels[message.channel].member:
            return
        event = event | {"channel": message.channel, "event_ts": event["ts"]}
        if envelope := self.send_event(subscription, event):
            message.envelopes.append(envelope)

    def send_event(self, subscription, event):
        if subscription not in self.manifest["settings"]["event_subscriptions"]["bot_events"]:
            return None
        if EVENT_SCOPES[subscription] not in (None, *self.scopes):
            return None
        payload = {
            "type": "event_callback",
            "team_id": TEAM,
            "api_app_id": APP,
            "event_id": new_id("Ev"),
            "event_time": int(time.time()),
            "event": event,
            "authorizations": [{"team_id": TEAM, "user_id": BOT_USER, "is_bot": True}],
        }
        return self.sockets.send("events_api", payload)

    def _next_ts(self):
        self._microseconds = max(self._microseconds + 1, time.time_ns() // 1000)
        return "{}.{:06}".format(*divmod(self._microseconds, 1_000_000))
