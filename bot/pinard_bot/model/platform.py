"""What a chat platform's translator gives and does. Every rule lives on the other side of this contract.

A translator turns the platform's events into the records below, and draws cards. It parses no command,
checks no role, drops no repeat, and never retries or waits: it raises one of the three errors.

`python -m pinard_bot` calls `connect`, in the descriptor of each platform that has its tokens.

The terminal runs the same dispatch and relay in its own process:

    async with View.follow(bus) as view:
        await pinard_bot.inbound.chat.converse(bus, view, terminal, local=True, ready=callback)

With `local`, the speaker is an admin and the `local` principal, notes stay in memory, and every live session
and open ask is posted, in the channel `LOCAL_CHANNEL`, with events from then on. A typed line is a `Command`
or, to speak in a session's thread, a `Message` with the thread that `open_thread` returned.

Places are `Origin`s, whose `surface` is the platform's name. `channel` is always the parent channel, `thread`
is empty outside a thread, and `message` names one message. A place where no session's thread can be opened,
such as a direct message on Discord, is a `thread` with no `channel`.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol, runtime_checkable

from pinard_bot.model.rate_limits import RateLimits
from pinard_core.model.cards import Card
from pinard_core.model.errors import PinardError, Unavailable
from pinard_core.model.roles import Speaker
from pinard_core.model.sessions import Origin

LOCAL_CHANNEL = "terminal"


class SlowDown(Unavailable):
    """The platform said to wait, and did nothing."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"The platform asked for a pause of {seconds:g} s.")
        self.seconds = seconds


class TryAgain(Unavailable):
    """A time-out, a lost connection or a server's fault. The call may or may not have taken effect."""


class Rejected(PinardError):
    """Repeating will not help until a person acts. The message gives the cause and the fix."""


class Declined(Rejected):
    """A refusal that keeps the platform's own code for it, for its translator to look at."""

    def __init__(self, message: str, code: str | int) -> None:
        super().__init__(message)
        self.code = code


class Gone(Rejected):
    """The message or thread was deleted, so nobody can mend it."""


class Closed(Rejected):
    """The thread is locked, or the message can no longer be edited. The channel still takes posts."""


@dataclass(frozen=True, kw_only=True)
class File:
    """Attached to a message, and not yet downloaded."""

    name: str
    media_type: str = ""
    size: int
    # Whatever `download` needs.
    url: str


@dataclass(frozen=True, kw_only=True)
class Arrival:
    # Unique across platforms, and the same each time that the thing arrives. For a message, build it from
    # the channel and the message's own id, so that a mention's two events, a retry and history all agree.
    id: str
    speaker: Speaker
    origin: Origin
    # Shows a card, buttons included, to the speaker alone. It raises the same errors as a post.
    answer: Callable[[Card], Awaitable[None]]
    # It came from a direct conversation.
    direct: bool = False
    # Ends the platform's wait for an answer, with no message.
    dismiss: Callable[[], Awaitable[None]] | None = None


@dataclass(frozen=True, kw_only=True)
class Command(Arrival):
    """What followed `/pinard`, with the platform's escapes and link markup undone."""

    text: str
    # Whatever `open_spawn_form` needs. Empty where no form can be opened.
    trigger: str = ""


@dataclass(frozen=True, kw_only=True)
class Message(Arrival):
    """Any new message that the bot can see, with escapes and link markup undone."""

    # What its author typed, without the bot's mention.
    text: str
    # All else that a person can see in it, as labelled text: tables, forwards, an alert's blocks or embeds.
    material: str = ""
    # What a person can see and `material` cannot hold, each in a few words, such as "a sticker".
    left_out: tuple[str, ...] = ()
    # It mentions the bot, anywhere but in code or a quotation, or it is a direct message to the bot.
    mentioned: bool = False
    # It opens by mentioning someone else, and does not mention the bot.
    for_another: bool = False
    # Written by this bot or by any other, by a webhook or by a workflow.
    from_bot: bool = False
    # Written by this bot.
    own: bool = False
    # The author's name, if it came with the message.
    author: str = ""
    files: tuple[File, ...] = ()
    # If the platform withheld what was said: why, and the fix.
    unreadable: str = ""


@dataclass(frozen=True, kw_only=True)
class Amendment(Message):
    """A message as it is after an edit, or its deletion. `id` is that of the change.

    The speaker is the author, with an empty `user` where the platform does not say who that was.
    """

    # The `id` under which the message first arrived.
    of: str
    deleted: bool = False


@dataclass(frozen=True, kw_only=True)
class Click(Arrival):
    """A button. If it has a `question`, the translator asks that first, and the answer is `text`."""

    action: str
    text: str = ""


@dataclass(frozen=True, kw_only=True)
class SpawnForm(Arrival):
    """The filled form. Its origin is that of the command that opened it."""

    vigne: str
    task: str


@dataclass(frozen=True, kw_only=True)
class Shortcut(Arrival):
    """The speaker chose Pinard in a message's menu. The origin is that message's."""

    message: Message


@dataclass(frozen=True, kw_only=True)
class Stop(Arrival):
    """The platform's own stop button, in the origin's thread."""


Incoming = Command | Message | Click | SpawnForm | Shortcut | Stop

# `failed`: refused, or dropped. The others replace each other in this order.
ReceiptStatus = Literal["queued", "delivered", "done", "failed"]
# The marks that each replaces, which an earlier process may have left.
EARLIER_RECEIPTS: dict[ReceiptStatus, tuple[ReceiptStatus, ...]] = {
    "queued": (),
    "delivered": ("queued",),
    "done": ("queued", "delivered"),
    "failed": ("queued", "delivered"),
}
# Who can read a place: one person and the bot, those who were let in, or the whole workspace or server.
# A `shared` one is also read by people of another organisation.
Privacy = Literal["direct", "private", "public", "shared"]
ThreadStatus = Literal["working", "idle", "waiting", "ended"]
PostKind = Literal["root", "ask", "progress", "answer", "notice", "plan"]


@dataclass(frozen=True)
class ReadyImage:
    """One of a card's images, as a platform posts it."""

    id: str
    name: str
    description: str
    content: bytes = field(repr=False)
    # The platform's id for it, where it is uploaded ahead of the post.
    upload: str = ""


@dataclass(frozen=True, kw_only=True)
class Post:
    # 24 hex digits, which fit in a Discord nonce. The translator saves it with the message, for `find`.
    key: str
    card: Card
    # For a surface that draws them differently. Roots, asks, plans and progress are edited later.
    kind: PostKind
    session: str = ""
    # The user ids to notify. Nothing in the card can add to them, and an edit notifies nobody.
    mentions: tuple[str, ...] = ()
    images: tuple[ReadyImage, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Limits:
    """What a platform can show. No card exceeds it, so a translator may spread text but never cuts it."""

    # Title, labels, parts and footer together, before escaping: leave room for that.
    card_characters: int
    # A longer answer than this many cards is sent as a file.
    answer_cards: int = 4
    # The least time between two edits of a turn's progress.
    progress_seconds: float = 2.0
    # Without them, a conductor's answers are read in its own conversation.
    threads: bool = True
    rates: RateLimits = field(default_factory=RateLimits)


class Listener(Protocol):
    """What a translator calls, in the order of arrival, once it has acknowledged. None blocks or raises."""

    def received(self, incoming: Incoming) -> None: ...

    def connected(self) -> None:
        """At first, and after each gap, before that connection's events: it starts a catch-up."""

    def disconnected(self, problem: str) -> None:
        """The connection is lost or silent. `problem` shows in `status` until `connected`."""

    def limited(self, feature: str, problem: str) -> None:
        """One feature does not work. `problem` shows in `status` until an empty one replaces it."""

    def at_home(self, speaker: Speaker, answer: Card | None = None) -> None:
        """They opened their home page, or this answers a click there. Only for a platform that `HasHomes`."""

    async def suggest(self, speaker: Speaker, verb: str, argument: str, typed: str) -> Mapping[str, str]:
        """Values for an argument that is being typed, best first, with their meanings.

        Unlike the others it may wait for the bus, and raise `Unavailable`.
        """


@runtime_checkable
class HasHomes(Protocol):
    """A platform that gives each person a page of their own. It fails as a `Platform` does."""

    async def show_home(self, user: str, cards: Sequence[Card]) -> None:
        """Replace the whole page, with at most 20 cards."""


@runtime_checkable
class HasConversations(Protocol):
    """A platform where people talk among themselves. It fails as a `Platform` does."""

    async def message(self, place: Origin) -> Message:
        """The message that the place names or, if it names none, the one that began its thread."""

    def place_at(self, url: str) -> Origin | None:
        """The message that an address opens. None unless it is the address of a message on this platform."""

    async def can_read(self, user: str, place: Origin) -> bool:
        """Whether the person can read the place. False if the platform will not say."""

    async def name_of(self, user: str) -> str:
        """The name that people see, or the id if it cannot be had."""

    async def delete(self, message: Origin) -> None:
        """Delete a post or upload of ours, by the id that `post` or `find` gave. Safe to repeat."""


@runtime_checkable
class HasStatus(Protocol):
    """A platform that can show its own status and stop button on a thread. It fails as a `Platform` does."""

    async def show_status(self, thread: Origin, status: ThreadStatus, title: str, user: str) -> None:
        """Show it, as started by that user. It does nothing where the workspace lacks the feature."""


@runtime_checkable
class ShowsImages(Protocol):
    async def prepare_image(self, image: ReadyImage) -> ReadyImage:
        """Do whatever comes before a post can have it. Nobody is shown anything yet."""


class Platform(Protocol):
    """A translator. Each call has a deadline, and fails only with `SlowDown`, `TryAgain` or `Rejected`."""

    @property
    def name(self) -> str:
        """The name in its descriptor."""

    @property
    def limits(self) -> Limits: ...

    async def run(self, listener: Listener) -> None:
        """Connect, and keep reconnecting until cancelled. A bad token is `Rejected`. Returning ends the chat.

        No other method is called before the first `listener.connected()`.
        """

    async def post(self, where: Origin, post: Post) -> str:
        """Post in a channel or thread. Returns the new message's id."""

    async def find(self, where: Origin, key: str, since: float) -> str | None:
        """The id of our post or upload with that key, made in that channel or thread after a Unix time."""

    async def edit(self, message: Origin, post: Post) -> None:
        """Replace the whole message, buttons included, and keep its key."""

    async def open_thread(self, root: Origin, session: str) -> str:
        """The id of the thread under a root message, made if the platform needs that. Safe to repeat."""

    async def privacy(self, place: Origin) -> Privacy:
        """Who can read a place now. One that the platform will not describe counts as private."""

    async def link(self, thread: Origin) -> str:
        """An address that opens the thread, or "" if the platform has none."""

    async def show_receipt(self, message: Origin, status: ReceiptStatus) -> None:
        """Mark a person's message, in place of any earlier mark. Safe to repeat."""

    async def upload(self, where: Origin, key: str, name: str, content: bytes) -> None:
        """Share a file. `name` contains the key, for a platform that can save it nowhere else."""

    async def history(self, thread: Origin, after: str) -> Sequence[Message]:
        """Each reply in a thread, bots' too, later than the message `after` (all, if empty), oldest first."""

    async def download(self, file: File) -> bytes:
        """The file itself. A sign-in page in its place is `Rejected`, naming the missing scope."""

    async def open_spawn_form(self, command: Command, vignes: Sequence[str]) -> None:
        """Ask for a project and a task. Called only if the command has a `trigger`."""
