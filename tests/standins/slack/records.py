"""What the stand-in remembers, and its shape on the wire."""

import mimetypes
import time
from dataclasses import dataclass, field
from uuid import uuid4

from .text import mirrored, nodes, pings, shown

TEAM, APP, BOT, BOT_USER = "T0TEAM", "A0PINARD", "B0PINARD", "U0PINARD"
BOT_TOKEN, APP_TOKEN = "xoxb-stand-in", f"xapp-1-{APP}-stand-in"


def new_id(prefix):
    return prefix + uuid4().hex[:10].upper()


def present(**fields):
    return {key: value for key, value in fields.items() if value}


def with_ids(blocks):
    """Slack names the blocks and controls that the app left unnamed."""
    for block in blocks:
        block.setdefault("block_id", new_id("b"))
    for node in nodes(blocks):
        if node.get("type") in ("button", "plain_text_input", "static_select", "radio_buttons"):
            node.setdefault("action_id", new_id("a"))
    return blocks


class Refused(Exception):
    def __init__(self, error, **extra):
        super().__init__(error)
        self.answer = {"ok": False, "error": error, **extra}


class Malformed(Refused):
    """A refusal that only a bug in the app can cause."""

    def __init__(self, error, why):
        super().__init__(error, response_metadata={"messages": [f"[ERROR] {why}"]})
        self.args = (f"{error}: {why}",)


@dataclass
class Channel:
    id: str
    kind: str  # channel, group, im or mpim
    member: bool = True
    # The people in it. Anyone who speaks there joins.
    people: set = field(default_factory=set)
    # Shared with another organisation, through Slack Connect.
    shared: bool = False

    @property
    def family(self):
        """The word in its scopes and event names."""
        return {"channel": "channels", "group": "groups", "im": "im", "mpim": "mpim"}[self.kind]

    @property
    def name(self):
        return {"im": "directmessage", "mpim": "mpdm-people-1"}.get(self.kind, self.id[1:].lower())


@dataclass
class File:
    name: str
    content: bytes | None = field(repr=False)
    origin: str = field(repr=False)
    id: str = field(default_factory=lambda: new_id("F"))
    title: str = ""

    @property
    def text(self):
        return self.content.decode()

    def stub(self):
        """All that an event says of it in a Slack Connect channel."""
        return {"id": self.id, "mode": "file_access", "file_access": "check_file_info", "created": 0}

    def wire(self):
        url = f"{self.origin}/files-pri/{self.id}"
        return {
            "id": self.id,
            "name": self.name,
            "title": self.title or self.name,
            "mimetype": mimetypes.guess_type(self.name)[0] or "application/octet-stream",
            "size": len(self.content),
            "mode": "hosted",
            "url_private": url,
            "url_private_download": f"{url}?download=1",
        }


def _controls(blocks):
    return [(shown(n), block, n) for block in blocks for n in nodes(block) if n.get("type") == "button"]


@dataclass(eq=False, repr=False)
class Message:
    channel: str
    ts: str
    user: str
    raw_text: str = ""
    blocks: list = field(default_factory=list)
    thread_ts: str | None = None
    metadata: dict | None = None
    files: list = field(default_factory=list)
    attachments: list = field(default_factory=list)
    # For another bot's message: the fields that say whose it is.
    bot: dict | None = None
    locked: bool = False
    only_for: str | None = None
    reactions: list = field(default_factory=list)
    edits: list = field(default_factory=list)
    envelopes: list = field(default_factory=list)

    @property
    def text(self):
        """Where there are blocks, `raw_text` shows only in notifications."""
        return shown(self.blocks or self._text_as_blocks())

    @property
    def pings(self):
        return pings(self.blocks + self._text_as_blocks())

    @property
    def buttons(self):
        return [label for label, _, _ in self.controls()]

    def controls(self):
        return _controls(self.blocks)

    def wire(self, metadata=True):
        ours = {"user": BOT_USER, "bot_id": BOT, "app_id": APP, "bot_profile": {"id": BOT, "name": "pinard"}}
        person = {"user": self.user, "client_msg_id": self.ts}
        author = self.bot or (ours if self.user == BOT_USER else person)
        return {"type": "message", "ts": self.ts, "text": self.raw_text, "team": TEAM, **author} | present(
            blocks=[mirrored(self.raw_text)] if author is person and self.raw_text else self.blocks,
            attachments=self.attachments,
            thread_ts=self.thread_ts,
            metadata=metadata and self.metadata,
            subtype=self.files and "file_share",
            files=[file.wire() for file in self.files],
            reactions=[{"name": name, "users": [BOT_USER], "count": 1} for name in self.reactions],
        )

    def _text_as_blocks(self):
        return [{"type": "mrkdwn", "text": self.raw_text}]

    def __contains__(self, text):
        return text in self.text

    def __repr__(self):
        extras = present(
            only_for=self.only_for, buttons=self.buttons, reactions=self.reactions, files=self.files
        )
        return f"<{self.ts} {self.user}: {self.text[:600]!r} {extras or ''}>"


@dataclass
class View:
    user: str
    body: dict
    id: str = field(default_factory=lambda: new_id("V"))
    open: bool = True

    @property
    def title(self):
        return shown(self.body["title"])

    @property
    def text(self):
        return shown(self.body["blocks"])

    @property
    def buttons(self):
        return [label for label, _, _ in self.controls()]

    def controls(self):
        return _controls(self.body["blocks"])

    def wire(self, values=None):
        defaults = {
            "callback_id": "",
            "private_metadata": "",
            "hash": self.id,
            "team_id": TEAM,
            "app_id": APP,
        }
        return defaults | self.body | {"id": self.id, "state": {"values": values or {}}}


@dataclass
class Call:
    method: str
    args: dict
    at: float = field(default_factory=time.monotonic)
    error: str | None = None


@dataclass(eq=False)
class Envelope:
    type: str
    payload: dict = field(repr=False)
    retry_attempt: int = 0
    id: str = field(default_factory=lambda: str(uuid4()))
    sent_at: float = field(default_factory=time.monotonic)
    ack_delay: float | None = None
    ack_payload: dict | None = None

    def wire(self):
        event = self.type == "events_api"
        retry = {"retry_attempt": self.retry_attempt, "retry_reason": "timeout" if self.retry_attempt else ""}
        frame = {"envelope_id": self.id, "type": self.type, "payload": self.payload}
        return frame | {"accepts_response_payload": not event} | (retry if event else {})
