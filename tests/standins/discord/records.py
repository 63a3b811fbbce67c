"""What the stand-in remembers."""

import asyncio
import base64
import re
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

APP = BOT_USER = "900000000000000001"
GUILD, BOT_ROLE, OWNER = "900000000000000002", "900000000000000003", "900000000000000004"
# As in a real token, the first part is the bot's id.
TOKEN = f"{base64.b64encode(BOT_USER.encode()).decode()}.Gstand.{'stand-in-' * 4}xx"

# Another application's bot, and a webhook.
OTHER_BOT, WEBHOOK = "900000000000000005", "900000000000000006"

TEXT, DM, THREAD, PRIVATE_THREAD, FORUM = 0, 1, 11, 12, 15
THREADS = (THREAD, PRIVATE_THREAD)
# Types of message: the last two are Discord's own, in the channel and in the thread.
DEFAULT, REPLY, THREAD_CREATED, THREAD_STARTER = 0, 19, 18, 21
SILENT = 1 << 12
EPHEMERAL, LOADING, COMPONENTS_V2 = 1 << 6, 1 << 7, 1 << 15
PERMISSIONS = {
    "ADD_REACTIONS": 1 << 6,
    "VIEW_CHANNEL": 1 << 10,
    "SEND_MESSAGES": 1 << 11,
    "EMBED_LINKS": 1 << 14,
    "ATTACH_FILES": 1 << 15,
    "READ_MESSAGE_HISTORY": 1 << 16,
    "MANAGE_THREADS": 1 << 34,
    "CREATE_PUBLIC_THREADS": 1 << 35,
    "SEND_MESSAGES_IN_THREADS": 1 << 38,
}
_EPOCH_MS = 1_420_070_400_000
_CODE = re.compile(r"(```.*?```|``.+?``|`[^`\n]+`)", re.DOTALL)


def _snowflakes():
    last = 0
    while True:
        last = max(last + 1, (time.time_ns() // 10**6 - _EPOCH_MS) << 22)
        yield str(last)


new_id = _snowflakes().__next__


def created(snowflake):
    return datetime.fromtimestamp(((int(snowflake) >> 22) + _EPOCH_MS) / 1000, UTC).isoformat()


def bits(permissions):
    return str(sum(PERMISSIONS[name] for name in permissions))


def nodes(tree):
    """Every object in some embeds or components, in reading order."""
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for child in tree:
            yield from nodes(child)


def shown(markdown):
    """A backslash before punctuation is not drawn, except in code. Nor is a zero-width space."""
    parts = _CODE.split(re.sub(r"\\`", "\0", markdown))
    drawn = (
        p.replace("\0", "\\`") if i % 2 else re.sub(r"\\([^\w\s]|_)", r"\1", p) for i, p in enumerate(parts)
    )
    return "".join(drawn).replace("\0", "`").replace("\u200b", "")


def embed_texts(embed):
    texts = [embed.get("author", {}).get("name"), embed.get("title"), embed.get("description")]
    texts += [entry.get(key) for entry in embed.get("fields", []) for key in ("name", "value")]
    return [text for text in [*texts, embed.get("footer", {}).get("text")] if text]


class Refused(Exception):
    def __init__(self, status, code, message):
        super().__init__(message)
        self.status, self.answer = status, {"code": code, "message": message}


class Malformed(Refused):
    """A refusal that only a bug in the bot can cause."""

    def __init__(self, why, code=50035, status=400):
        super().__init__(status, code, f"Invalid Form Body: {why}" if code == 50035 else why)


@dataclass(eq=False)
class Channel:
    id: str
    kind: int = TEXT
    name: str = "general"
    parent: "Channel | None" = None
    recipient: str | None = None
    deny: frozenset = frozenset()
    # The only people who can read a private channel or thread.
    members: set | None = None
    owner: str = BOT_USER
    archived: bool = False
    locked: bool = False
    archive_minutes: int = 1440


@dataclass
class File:
    name: str
    content: bytes = field(repr=False)
    id: str = field(default_factory=new_id)

    @property
    def text(self):
        return self.content.decode()


@dataclass(eq=False, repr=False)
class Message:
    channel: Channel
    user: str
    content: str = ""
    embeds: list = field(default_factory=list)
    components: list = field(default_factory=list)
    files: list = field(default_factory=list)
    flags: int = 0
    only_for: str | None = None
    thread: Channel | None = None
    pings: set = field(default_factory=set)
    reactions: list = field(default_factory=list)
    edits: list = field(default_factory=list)
    type: int = DEFAULT
    # The message that it replies to, or that began its thread, and whether its author is notified.
    reference: "Message | None" = None
    calls_author: bool = False
    forward: "Message | None" = None
    # The name that a bot or webhook goes by.
    name: str | None = None
    # Further fields, as Discord sends them, such as `poll` and `sticker_items`.
    extra: dict = field(default_factory=dict)
    id: str = field(default_factory=new_id)

    @property
    def markdown(self):
        """The parts in which a mention can notify. Embeds never do."""
        return [self.content, *(node["content"] for node in nodes(self.components) if node.get("type") == 10)]

    @property
    def text(self):
        texts = [*self.markdown, *(text for embed in self.embeds for text in embed_texts(embed))]
        return "\n".join(shown(text) for text in texts if text)

    @property
    def silent(self):
        """It makes no push notification."""
        return bool(self.flags & SILENT)

    @property
    def url(self):
        guild = "@me" if self.channel.kind == DM else GUILD
        return f"https://discord.com/channels/{guild}/{self.channel.id}/{self.id}"

    @property
    def buttons(self):
        return [button.get("label", "") for button in self.controls()]

    def controls(self):
        return [node for node in nodes(self.components) if node.get("type") == 2 and not node.get("disabled")]

    def __contains__(self, text):
        return text in self.text

    def __repr__(self):
        extras = {name: getattr(self, name) for name in ("only_for", "buttons", "reactions", "files")}
        return (
            f"<{self.id} {self.user}: {self.text[:600]!r} { {k: v for k, v in extras.items() if v} or '' }>"
        )


@dataclass(eq=False)
class Interaction:
    type: int
    user: str
    channel: Channel
    message: Message | None = None
    id: str = field(default_factory=new_id)
    sent_at: float = field(default_factory=time.monotonic)
    ack_delay: float | None = None
    response: dict | None = None
    original: Message | None = None
    expired: bool = False
    answered: asyncio.Event = field(default_factory=asyncio.Event, repr=False)

    @property
    def token(self):
        return f"token-{self.id}"


@dataclass(eq=False)
class Form:
    opener: Interaction
    body: dict
    open: bool = True

    @property
    def user(self):
        return self.opener.user

    @property
    def title(self):
        return self.body["title"]

    @property
    def fields(self):
        return [node["custom_id"] for node in nodes(self.body["components"]) if "custom_id" in node]


@dataclass
class Call:
    method: str
    args: dict
    at: float = field(default_factory=time.monotonic)
    error: str | None = None
