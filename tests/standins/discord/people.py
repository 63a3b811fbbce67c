"""What people do in Discord, within what its client lets them, as the payloads that the bot receives."""

import asyncio
import dataclasses

from . import limits, shapes
from .answers import ACK_SECONDS, AUTOCOMPLETE, COMMAND, COMPONENT, FORM
from .gateway import NotAcknowledged
from .records import (
    APP,
    BOT_USER,
    DM,
    GUILD,
    OTHER_BOT,
    PRIVATE_THREAD,
    REPLY,
    THREAD_CREATED,
    WEBHOOK,
    Channel,
    File,
    Interaction,
    Message,
    bits,
)

ATTACHMENT, ON_MESSAGE = 11, 3


class People:
    def __init__(self, world, channel):
        self._world, self._channel = world, channel

    async def say(self, user, text, *, thread=None, channel=None, reply_to=None, ping=True, **more):
        """The first reply starts a thread. `more` are `files`, and a Message's fields."""
        if thread and not thread.thread:
            self._world.open_thread(thread, thread.content[:40] or "Thread", owner=user)
        if reply_to:
            more |= {"type": REPLY, "reference": reply_to, "calls_author": ping}
        return self._world.post(_written(self._place(thread, channel), user, text, **more))

    async def mention(self, user, text, **where):
        """The mention stands where the text has "@pinard", or else at its start."""
        text = text if "@pinard" in text else f"@pinard {text}"
        return await self.say(user, text.replace("@pinard", f"<@{BOT_USER}>"), **where)

    async def alert(self, text="", *, title=None, description=None, name="Grafana", webhook=True, **more):
        """A message from a webhook, or another bot. With a title or a description, it has an embed."""
        if embed := {key: it for key, it in (("title", title), ("description", description)) if it}:
            more["embeds"] = [embed]
        return await self.say(WEBHOOK if webhook else OTHER_BOT, text, name=name, **more)

    async def start_thread(self, user, name, *, channel=None, private=False):
        """A thread under no message. Returns what to pass as `thread`."""
        world, notice = self._world, Message(self._place(None, channel), user, name, type=THREAD_CREATED)
        if private:
            notice.thread = Channel(
                notice.id, PRIVATE_THREAD, name, notice.channel, members={user}, owner=user
            )
            world.add_thread(notice.thread)
        else:
            world.open_thread(world.post(notice), name, owner=user)
        return notice

    async def post_in_forum(self, user, forum, title, text, **more):
        """Returns the post's first message, which is also what to pass as `thread`."""
        return self._world.post_in_forum(_written(self._world.channels[forum], user, text, **more), title)

    async def shortcut(self, user, message):
        """Choose the bot's command in a message's menu."""
        world = self._world
        [command] = [it for scope in world.commands.values() for it in scope if it["type"] == ON_MESSAGE]
        data = {name: command[name] for name in ("id", "name", "type")} | {"target_id": message.id}
        data["resolved"] = {"messages": {message.id: shapes.message(world, message)}}
        return await self._interact(COMMAND, user, message.channel, data)

    async def edit(self, message, text):
        self._world.edit(message, dataclasses.replace(message, content=text))

    async def retract(self, message):
        self._world.delete(message)

    async def command(self, user, words, /, *, thread=None, channel=None, **options):
        """An attachment's value is `(name, content)`."""
        declared = self.options(words)
        if missing := [name for name, it in declared.items() if it.get("required") and name not in options]:
            raise ValueError(f"/pinard {words} needs {missing}")
        return await self._interact(
            COMMAND, user, self._place(thread, channel), self._invocation(words, options)
        )

    async def complete(self, user, words, option, typed="", **options):
        if not self.options(words)[option].get("autocomplete"):
            raise ValueError(f"{option} of /pinard {words} has no autocomplete")
        data = self._invocation(words, options | {option: typed}, focused=option)
        interaction = await self._interact(AUTOCOMPLETE, user, self._place(None, None), data)
        return [choice["value"] for choice in interaction.response["data"]["choices"]]

    async def click(self, user, message, label):
        """To click a button that has gone, as a stale client can, pass an earlier `copy.copy(message)`."""
        if label not in message.buttons or message.only_for not in (None, user):
            raise ValueError(f"{user} sees no button {label!r} on {message}")
        button = message.controls()[message.buttons.index(label)]
        data = {"component_type": 2, "id": button["id"], "custom_id": button["custom_id"]}
        current = next(m for m in self._world.messages if m.id == message.id)
        return await self._interact(COMPONENT, user, message.channel, data, current)

    async def submit(self, user, form, values):
        if not form.open or form.user != user:
            raise ValueError(f"{user} does not have {form.title!r} open")
        unused = dict(values)
        filled = [_filled(part, unused) for part in form.body["components"]]
        if unused:
            raise ValueError(f"the form has no field {list(unused)}: {form.body}")
        data = {"custom_id": form.body["custom_id"], "components": filled}
        interaction = await self._interact(FORM, user, form.opener.channel, data, form.opener.message)
        form.open = False
        return interaction

    def options(self, words):
        """The registered options of `/pinard words`, by name."""
        return {option["name"]: option for option in self._path(words)[-1].get("options") or []}

    def _path(self, words):
        path, choices = [], [command for scope in self._world.commands.values() for command in scope]
        for word in ["pinard", *words.split()]:
            if not (found := next((choice for choice in choices if choice["name"] == word), None)):
                raise ValueError(f"/pinard {words} is not registered")
            path.append(found)
            choices = found.get("options") or []
        return path

    def _invocation(self, words, values, focused=None):
        (command, *path), declared, options, files = self._path(words), self.options(words), [], {}
        for name, value in values.items():
            if name not in declared:
                raise ValueError(f"/pinard {words} has {list(declared)}, not {name}")
            option = {"name": name, "type": declared[name]["type"], "value": value}
            if option["type"] == ATTACHMENT:
                file = File(*value)
                option["value"], self._world.files[file.id] = file.id, file
                files[file.id] = shapes.attachment(self._world, file)
            options.append(option | ({"focused": True} if name == focused else {}))
        for step in reversed(path):
            options = [{"name": step["name"], "type": step["type"], "options": options}]
        data = {"id": command["id"], "name": "pinard", "type": 1, "options": options}
        if command in self._world.commands.get(GUILD, []):
            data["guild_id"] = GUILD
        return data | ({"resolved": {"attachments": files}} if files else {})

    def _place(self, root, channel):
        if root and not root.thread:
            raise ValueError(f"{root} has no thread")
        return root.thread if root else self._world.channels[channel or self._channel]

    async def _interact(self, kind, user, channel, data, message=None):
        world, interaction = self._world, Interaction(kind, user, channel, message)
        if not world.gateway.open:
            raise NotAcknowledged("the bot is not connected")
        world.interactions[interaction.token] = interaction
        payload = self._payload(interaction) | {"data": data}
        world.gateway.dispatch("INTERACTION_CREATE", lambda _: payload)
        try:
            await asyncio.wait_for(interaction.answered.wait(), ACK_SECONDS)
        except TimeoutError:
            raise NotAcknowledged(f"no answer within {ACK_SECONDS} s to {data}: {world.violations}") from None
        return interaction

    def _payload(self, interaction):
        world, channel = self._world, interaction.channel
        payload = {
            "id": interaction.id,
            "application_id": APP,
            "type": interaction.type,
            "token": interaction.token,
            "version": 1,
            "channel_id": channel.id,
            "channel": shapes.channel(channel),
            "app_permissions": bits(world.granted(channel)),
            "locale": "en-US",
            "entitlements": [],
            "authorizing_integration_owners": {"0": GUILD},
            "attachment_size_limit": limits.FILE_BYTES,
            **({"message": shapes.message(world, interaction.message)} if interaction.message else {}),
        }
        if channel.kind == DM:
            return payload | {"context": 1, "user": shapes.user(interaction.user)}
        member = shapes.member(interaction.user) | {"permissions": "0"}
        guild = {"id": GUILD, "locale": "en-US", "features": []}
        return payload | {"context": 0, "guild_id": GUILD, "guild": guild, "member": member}


def _written(channel, user, text, files=None, **fields):
    if len(text) > 4000:
        raise ValueError("nobody can type a message of over 4,000 characters")
    attached = [File(name, content) for name, content in (files or {}).items()]
    return Message(channel, user, text, files=attached, **fields)


def _filled(part, values, label=None):
    kind = part["type"]
    if kind == limits.ROW:
        return {"type": kind, "components": [_filled(child, values) for child in part["components"]]}
    if kind == limits.LABEL:
        return {"type": kind, "component": _filled(part["component"], values, part["label"])}
    if kind == limits.TEXT_DISPLAY:
        return {"type": kind}
    label, entry = label or part.get("label"), {"type": kind, "custom_id": part["custom_id"]}
    preset = part.get("value") or next((o["value"] for o in part.get("options", []) if o.get("default")), "")
    value = values.pop(label, None) or values.pop(part["custom_id"], preset)
    if not value and part.get("required", True):
        raise ValueError(f"the form needs {label!r}")
    if kind == limits.SELECT:
        if value and value not in [option["value"] for option in part["options"]]:
            raise ValueError(f"{value!r} is not among {part['options']}")
        return entry | {"values": [value] if value else []}
    if len(value) > (part.get("max_length") or 4000):
        raise ValueError(f"{len(value)} characters do not fit in the field")
    return entry | {"value": value}
