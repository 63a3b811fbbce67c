"""What people do in Slack, as the payloads that the app receives."""

import contextlib
import re
import time

from . import forms
from .records import APP, BOT_USER, TEAM, File, Malformed, Message, new_id, present
from .responses import Responder
from .text import typed


def _action(surface, label):
    _, block, button = surface.controls()[surface.buttons.index(label)]
    action = {key: button[key] for key in ("type", "action_id", "text", "value", "style") if key in button}
    return action | {"block_id": block["block_id"], "action_ts": f"{time.time():.6f}"}


class People:
    def __init__(self, workspace, channel):
        self.responders = {}
        self._workspace = workspace
        self._channel = channel

    async def say(self, user, text, *, thread=None, files=None, channel=None, attachments=()):
        """`thread` is a message or its ts; `files` maps names to contents. "@pinard" is a mention."""
        workspace = self._workspace
        root = thread and self.message(thread)
        attached = [
            File(name, content.encode() if isinstance(content, str) else content, workspace.origin)
            for name, content in dict(files or {}).items()
        ]
        workspace.files.update({file.id: file for file in attached})
        channel = root.channel if root else channel or self._channel
        text = typed(re.sub(r"(?<![\w<])@pinard\b", f"<@{BOT_USER}>", text))
        fields = {"raw_text": text, "files": attached, "attachments": list(attachments)}
        return workspace.post(channel, user, root and root.ts, **fields)

    async def alert(self, name, text="", *, kind="app", blocks=(), attachments=(), thread=None, channel=None):
        """A message from another "app", a "webhook" or a "workflow". `text` is in Slack's markup.

        For the name "Sentry", the bot's id is B0SENTRY and, for an app, its user's is U0SENTRY.
        """
        id = "0" + re.sub(r"[^A-Z0-9]", "", name.upper())
        self._workspace.bots[f"B{id}"] = name
        bot = {"bot_id": f"B{id}"} | {
            "app": {"user": f"U{id}", "app_id": f"A{id}", "bot_profile": {"id": f"B{id}", "name": name}},
            "webhook": {"subtype": "bot_message"},
            "workflow": {"subtype": "bot_message", "username": name, "workflow_id": f"Wf{id}"},
        }[kind]
        root = thread and self.message(thread)
        fields = {"raw_text": text, "blocks": list(blocks), "attachments": list(attachments), "bot": bot}
        channel = root.channel if root else channel or self._channel
        return self._workspace.post(channel, bot.get("user", f"B{id}"), root and root.ts, **fields)

    def backfill(self, thread, user, texts):
        """Replies that were there before the app was: they send no events."""
        return self._workspace.backfill(self.message(thread), user, map(typed, texts))

    async def invite(self, mention):
        """Take Slack's offer to invite the app that a message mentioned. Only `app_mention` follows."""
        self._workspace.channels[mention.channel].member = True
        self._workspace.announce_mention(mention)

    async def shortcut(self, user, message):
        [shortcut] = self._workspace.manifest["features"]["shortcuts"]
        message = self.message(message)
        return await self._interact(
            user,
            "message_action",
            callback_id=shortcut["callback_id"],
            channel={"id": message.channel, "name": self._workspace.channels[message.channel].name},
            message=message.wire(),
            message_ts=message.ts,
            action_ts=f"{time.time():.6f}",
            response_url=self._response_url(Responder(user, message.channel)),
        )

    async def stop(self, user, thread):
        root = self.message(thread)
        if self._workspace.statuses.get(root.ts, [None])[-1] != "processing":
            raise ValueError(f"{root} shows no stop button")
        event = {"type": "agent_session_stopped", "channel": root.channel, "thread_ts": root.ts, "user": user}
        event |= {"event_ts": f"{time.time():.6f}", "streaming_message_ts": []}
        return self._workspace.send_event(event["type"], event)

    async def mention(self, user, text, **where):
        return await self.say(user, f"<@{BOT_USER}> {text}", **where)

    async def edit(self, message, text):
        self._workspace.edit(self.message(message), raw_text=typed(text))

    async def retract(self, message):
        self._workspace.delete(self.message(message))

    async def command(self, user, text="", *, channel=None):
        responder = Responder(user, self._workspace.channels[channel or self._channel].id)
        payload = {
            "command": self._workspace.manifest["features"]["slash_commands"][0]["command"],
            "text": typed(text),
            "team_id": TEAM,
            "api_app_id": APP,
            "channel_id": responder.channel,
            "channel_name": self._workspace.channels[responder.channel].name,
            "user_id": user,
            "user_name": user.lower(),
            "is_enterprise_install": "false",
            "trigger_id": self._workspace.new_trigger(user),
            "response_url": self._response_url(responder),
        }
        envelope = await self._workspace.sockets.request("slash_commands", payload)
        ack = envelope.ack_payload or {}
        if ack.get("text") or ack.get("blocks"):
            with self._checking_ack():
                responder.show(self._workspace, ack)
        return envelope

    async def click(self, user, message, label):
        """To click a button that has gone, as a stale client can, pass an earlier `copy.copy(message)`."""
        if label not in message.buttons or message.only_for not in (None, user):
            raise ValueError(f"{user} sees no button {label!r} on {message}")
        container = {
            "type": "message",
            "message_ts": message.ts,
            "channel_id": message.channel,
            "is_ephemeral": bool(message.only_for),
        }
        return await self._interact(
            user,
            "block_actions",
            actions=[_action(message, label)],
            container=container | present(thread_ts=message.thread_ts),
            channel={"id": message.channel},
            response_url=self._response_url(Responder(user, message.channel, self.message(message.ts))),
            # Slack does not keep ephemeral messages, so it cannot send one back.
            **present(message=not message.only_for and message.wire()),
        )

    async def open_home(self, user, tab="home"):
        event = {
            "user": user,
            "channel": self._workspace.dm(user),
            "tab": tab,
            "event_ts": f"{time.time():.6f}",
        }
        self._workspace.send_event("app_home_opened", event | {"type": "app_home_opened"})

    async def click_at_home(self, user, label):
        """The first button with that label. Such a click has no channel and no response_url."""
        view = self._workspace.homes[user]
        container = {"type": "view", "view_id": view.id}
        actions = [_action(view, label)]
        return await self._interact(
            user, "block_actions", actions=actions, container=container, view=view.wire()
        )

    async def submit(self, user, view, values):
        if not view.open or view.user != user:
            raise ValueError(f"{user} does not have {view.title!r} open")
        filled = view.wire(forms.fill(view, values))
        envelope = await self._interact(user, "view_submission", view=filled, response_urls=[])
        with self._checking_ack():
            forms.answer(view, envelope.ack_payload or {})
        return envelope.ack_payload

    async def redeliver(self, envelope):
        """The same payload in a new envelope, once acknowledged."""
        return await self._workspace.sockets.request(
            envelope.type, envelope.payload, envelope.retry_attempt + 1
        )

    def answers_to(self, envelope):
        return self.responders[envelope.payload["response_url"].rpartition("/")[2]].answers

    def message(self, message_or_ts):
        ts = message_or_ts.ts if isinstance(message_or_ts, Message) else message_or_ts
        [found] = (message for message in self._workspace.messages if message.ts == ts)
        return found

    async def _interact(self, user, kind, **fields):
        payload = {
            "type": kind,
            "team": {"id": TEAM, "domain": "team"},
            "user": {"id": user, "username": user.lower(), "team_id": TEAM},
            "api_app_id": APP,
            "trigger_id": self._workspace.new_trigger(user),
        }
        return await self._workspace.sockets.request("interactive", payload | fields)

    def _response_url(self, responder):
        self.responders[key := new_id("r")] = responder
        return f"{self._workspace.origin}/respond/{key}"

    @contextlib.contextmanager
    def _checking_ack(self):
        try:
            yield
        except Malformed as refusal:
            self._workspace.violations.append(f"ack: {refusal}")
        self._workspace.changes.notify()
