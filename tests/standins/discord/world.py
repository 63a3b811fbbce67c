"""The guild's state, and the events that its changes send to the bot."""

import dataclasses
import itertools
import re

from tests.standins.slack.changes import Changes

from . import limits, shapes
from .gateway import DIRECT_MESSAGES, GUILD_MESSAGES, GUILDS, Gateway
from .records import (
    BOT_USER,
    DM,
    FORUM,
    GUILD,
    PERMISSIONS,
    PRIVATE_THREAD,
    TEXT,
    THREAD,
    THREAD_CREATED,
    THREAD_STARTER,
    THREADS,
    WEBHOOK,
    Channel,
    Message,
    Refused,
    new_id,
    nodes,
)

_ALL_MENTIONS = {"parse": ["users", "roles", "everyone"]}


class World:
    def __init__(self, heartbeat_seconds):
        self.origin = None
        self.message_content = self.in_guild = True
        self.permissions = set(PERMISSIONS) - {"MANAGE_THREADS"}
        # People who are not in the guild.
        self.outsiders = set()
        self.channels, self.nonces, self.interactions, self.files = {}, {}, {}, {}
        # By guild id, or None for the global ones.
        self.commands = {}
        self.messages, self.uploads, self.forms, self.calls, self.violations = [], [], [], [], []
        self.changes = Changes()
        self.gateway = Gateway(self, heartbeat_seconds)

    def add_channel(self, id=None, *, deny=(), members=None, forum=False):
        """Call it again with the same id to change what the bot may do there, or who is let in."""
        id = id or new_id()
        event = "CHANNEL_UPDATE" if id in self.channels else "CHANNEL_CREATE"
        channel = self.channels.setdefault(id, Channel(id, FORUM if forum else TEXT))
        channel.deny, channel.members = frozenset(deny), None if members is None else set(members)
        self.gateway.dispatch(event, lambda _: shapes.channel(channel), GUILDS)
        return id

    def dm(self, user):
        known = next((c for c in self.channels.values() if c.recipient == user), None)
        channel = known or Channel(new_id(), DM, recipient=user)
        return self.channels.setdefault(channel.id, channel).id

    def text_channels(self):
        return [c for c in self.channels.values() if c.kind in (TEXT, FORUM)]

    def active_threads(self):
        return [c for c in self.channels.values() if c.kind in THREADS and not c.archived and self.granted(c)]

    def granted(self, channel):
        if channel.kind == DM:
            return set(PERMISSIONS)
        if channel.kind == PRIVATE_THREAD and BOT_USER not in channel.members:
            return set()
        return self.permissions - (channel.parent or channel).deny if self.in_guild else set()

    def channel(self, id, *needed):
        """The channel, if the bot has those permissions in it."""
        if id not in self.channels:
            raise Refused(404, 10003, "Unknown Channel")
        granted = self.granted(self.channels[id])
        if "VIEW_CHANNEL" not in granted:
            raise Refused(403, 50001, "Missing Access")
        if not granted.issuperset(needed):
            raise Refused(403, 50013, "Missing Permissions")
        return self.channels[id]

    def public(self, channel):
        """What Discord lists, its own notices included."""
        return [m for m in self.messages if m.channel is channel and not m.only_for]

    def message(self, channel, id):
        if found := next((m for m in self.public(channel) if m.id == id), None):
            return found
        raise Refused(404, 10008, "Unknown Message")

    def compose(self, message, body, files, default_mentions=_ALL_MENTIONS):
        """The message as it would be after a post or an edit with that body, checked."""
        given = {key: body[key] or empty for key, empty in _fields().items() if key in body}
        kept = {str(entry["id"]) for entry in body.get("attachments") or []}
        old = [file for file in message.files if "attachments" not in body or file.id in kept]
        draft = dataclasses.replace(message, **given, files=[*old, *files])
        draft.flags |= body.get("flags") or 0
        limits.check_message(draft)
        draft.pings = message.pings | limits.pings(draft, body.get("allowed_mentions") or default_mentions)
        parts = [node for node in nodes(draft.components) if "type" in node]
        free = (n for n in itertools.count(1) if n not in {part.get("id") for part in parts})
        for part in parts:
            part["id"] = part.get("id") or next(free)
        return draft

    def post(self, message, **extra):
        if message.channel.archived and not message.only_for:
            self.update_thread(message.channel, archived=False)
        if message.channel.kind == PRIVATE_THREAD:
            # Whoever is mentioned is added to the thread, and only then hears of it.
            self._let_in(message.channel, re.findall(r"<@!?(\d+)>", message.content))
        self.messages.append(message)
        self._keep_files(message)
        self._announce("MESSAGE_CREATE", message, **extra)
        return message

    def unfurl(self, message, embed):
        """A link's preview comes after its message, as an update with no time of editing."""
        message.embeds = [*message.embeds, embed]
        self._announce("MESSAGE_UPDATE", message)

    def edit(self, message, draft):
        message.edits.append(message.text)
        vars(message).update(vars(draft))
        self._keep_files(message)
        self._announce("MESSAGE_UPDATE", message)
        return message

    def delete(self, message):
        self.messages.remove(message)
        if not message.only_for:
            direct = message.channel.kind == DM
            gone = {"id": message.id, "channel_id": message.channel.id} | (
                {} if direct else {"guild_id": GUILD}
            )
            self.gateway.dispatch(
                "MESSAGE_DELETE", lambda _: gone, DIRECT_MESSAGES if direct else GUILD_MESSAGES
            )
        self.changes.notify()

    def open_thread(self, root, name, archive_minutes=1440, owner=BOT_USER):
        # A thread has the id of the message that it hangs from.
        root.thread = Channel(
            root.id, THREAD, name, root.channel, owner=owner, archive_minutes=archive_minutes
        )
        self.add_thread(root.thread)
        self._announce("MESSAGE_UPDATE", root)
        if root.type != THREAD_CREATED:
            self.post(Message(root.thread, owner, type=THREAD_STARTER, reference=root))
        return root.thread

    def post_in_forum(self, first, name):
        """The message's channel is the forum. It ends up as the first in a thread, which has its id."""
        first.channel = first.thread = Channel(first.id, THREAD, name, first.channel, owner=first.user)
        self.add_thread(first.channel)
        return self.post(first)

    def add_thread(self, thread, *, new=True):
        self.channels[thread.id] = thread
        if self.granted(thread):
            shape = shapes.channel(thread) | ({"newly_created": True} if new else {})
            self.gateway.dispatch("THREAD_CREATE", lambda _: shape, GUILDS)

    def _let_in(self, thread, users):
        joins = BOT_USER in set(users) - thread.members
        thread.members.update(users)
        if joins:
            self.add_thread(thread, new=False)

    def delete_thread(self, thread):
        del self.channels[thread.id]
        self.messages[:] = [m for m in self.messages if m.channel is not thread]
        gone = {"id": thread.id, "guild_id": GUILD, "parent_id": thread.parent.id, "type": thread.kind}
        self.gateway.dispatch("THREAD_DELETE", lambda _: gone, GUILDS)

    def update_thread(self, thread, **fields):
        vars(thread).update(fields)
        self.gateway.dispatch("THREAD_UPDATE", lambda _: shapes.channel(thread), GUILDS)

    def _keep_files(self, message):
        new = {file.id: file for file in message.files if file.id not in self.files}
        self.files |= new
        if message.user == BOT_USER:
            self.uploads.extend(new.values())

    def _announce(self, event, message, **extra):
        channel = message.channel
        if not message.only_for and "VIEW_CHANNEL" in self.granted(channel):
            extra["channel_type"] = channel.kind
            if channel.kind != DM:
                member = {key: value for key, value in shapes.member(message.user).items() if key != "user"}
                extra |= {"guild_id": GUILD} | ({} if message.user == WEBHOOK else {"member": member})
            intent = DIRECT_MESSAGES if channel.kind == DM else GUILD_MESSAGES
            self.gateway.dispatch(
                event, lambda content: shapes.message(self, message, content) | extra, intent
            )
        self.changes.notify()


def _fields():
    return {"content": "", "embeds": [], "components": []}


def from_bot(channel, **fields):
    return Message(channel, BOT_USER, **fields)
