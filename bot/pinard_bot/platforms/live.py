"""`pinard doctor --live` on one platform: try what the bot does, in a thread, and delete it all again."""

import asyncio
import contextlib
import secrets
import time
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Protocol, TypeVar, TypeVarTuple, runtime_checkable

from pinard_bot.model import samples
from pinard_bot.model.platform import (
    Gone,
    HasConversations,
    Incoming,
    Listener,
    Platform,
    Post,
    PostKind,
    SlowDown,
)
from pinard_bot.outbound.outbox import retry
from pinard_core.model.cards import Card
from pinard_core.model.errors import PinardError, Unavailable
from pinard_core.model.health import Finding, explained, failed, ok, warning
from pinard_core.model.record import utc_now
from pinard_core.model.roles import Speaker
from pinard_core.model.sessions import Origin
from pinard_core.system.service import pauses

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
# It returns what it showed to work.
Step = Callable[[], Awaitable[str]]

STEP_SECONDS = 10
TRY_SECONDS = 30
CLEAN_SECONDS = 20
# Our clock and the platform's may differ.
_CLOCK_SLACK_SECONDS = 300
_NETWORK = "Check the network and any proxy, then try again."
_OURS = "If it happens again, report it to Pinard's maintainers, with this line."


@runtime_checkable
class Triable(Platform, HasConversations, Protocol):
    def without_events(self, listener: Listener) -> contextlib.AbstractAsyncContextManager[None]:
        """Make every call work, with nothing that a running bot would notice: no socket, and no commands."""


class _Bystander:
    """The listener of a connection that has no events. It keeps only why the platform is out of reach."""

    problem = ""

    def disconnected(self, problem: str) -> None:
        self.problem = explained(problem, "")[0]

    def received(self, incoming: Incoming) -> None: ...

    def connected(self) -> None: ...

    def limited(self, feature: str, problem: str) -> None: ...

    def at_home(self, speaker: Speaker, answer: Card | None = None) -> None: ...

    async def suggest(self, speaker: Speaker, verb: str, argument: str, typed: str) -> Mapping[str, str]:
        return {}


class LiveTrial:
    def __init__(self, platform: Triable, title: str, channel: str) -> None:
        self._platform = platform
        self._subject = f"Live {title}"
        self._channel = Origin(surface=platform.name, channel=channel)
        # Without a `thread` until it is open.
        self._thread = self._channel
        self._link = ""
        self._listener = _Bystander()
        self._began = utc_now()
        self._end = self._step_end = time.monotonic() + TRY_SECONDS
        # By name: the key and place of all that may exist. A place has no `message` until that is known.
        self._sent: dict[str, tuple[str, Origin]] = {}

    async def run(self, stop: asyncio.Event) -> list[Finding]:
        """A finding for each step. `stop` lets the current step end, so that what it sent is known."""
        async with contextlib.AsyncExitStack() as connection:
            # Every other step needs these.
            basis: dict[str, Step] = {
                "sign-in": partial(self._sign_in, connection),
                "session card": self._post_root,
                "thread": self._open_thread,
            }
            cards = samples.replies(self._began, self._platform.limits.card_characters)
            steps: dict[str, Step] = {
                **basis,
                "link": self._get_link,
                **{
                    f"{name} card": partial(self._post, f"{name} card", *each) for name, each in cards.items()
                },
                "edit": self._edit,
                "reaction": self._react,
                "upload": self._upload,
                "download": self._download,
                "history": self._read_back,
            }
            found, why = [], ""
            while steps and not (why := why or self._halt(stop)):
                name = next(iter(steps))
                found.append(await self._judged(name, steps.pop(name)))
                if name in basis and found[-1].verdict != "ok":
                    why = f"The {name} failed"
            if steps:
                text = f"{why}, so these were not tried: {', '.join(steps)}."
                found.append(failed(self._subject, text, "Mend any failure above, and run it again."))
            return found + await self._clean_up()

    def _halt(self, stop: asyncio.Event) -> str:
        if stop.is_set():
            return "It was interrupted"
        return f"Its {TRY_SECONDS} s were up" if time.monotonic() >= self._end else ""

    async def _judged(self, name: str, step: Step) -> Finding:
        try:
            return ok(f"{self._subject} {name}", await self._in_time(step))
        except SlowDown as error:
            return failed(f"{self._subject} {name}", str(error), "Wait that long, and try again.")
        except PinardError as error:
            fix = _NETWORK if isinstance(error, Unavailable) else _OURS
            return failed(f"{self._subject} {name}", *explained(error, fix))

    async def _in_time(self, step: Callable[[], Awaitable[T]]) -> T:
        """Take a step within its deadline. It fails only with a `PinardError`."""
        seconds = min(STEP_SECONDS, self._end - time.monotonic())
        if seconds <= 0:
            raise Unavailable("No time was left.")
        self._step_end = time.monotonic() + seconds
        try:
            async with asyncio.timeout(seconds):
                return await step()
        except TimeoutError:
            raise Unavailable(self._listener.problem or f"There was no answer in {seconds:.2g} s.") from None
        except PinardError:
            raise
        except Exception as error:
            # An answer in a shape that Pinard does not expect is just what this is here to find.
            raise PinardError(f"Pinard broke on the answer ({error!r}).") from error

    async def _call(self, call: Callable[[*Arguments], Awaitable[T]], *arguments: *Arguments) -> T:
        """Call the platform, sitting out any rate limit that ends before the step must."""
        while True:
            try:
                return await call(*arguments)
            except SlowDown as error:
                if time.monotonic() + error.seconds >= self._step_end:
                    raise
                await asyncio.sleep(error.seconds)

    async def _sign_in(self, connection: contextlib.AsyncExitStack) -> str:
        await connection.enter_async_context(self._platform.without_events(self._listener))
        self._listener.problem = ""
        return "Signed in, beside any running bot."

    async def _send(self, name: str, send: Callable[[Origin, str], Awaitable[str | None]]) -> None:
        """Send under a new key. It is noted first, since a call that fails may still take effect."""
        key, where = secrets.token_hex(12), self._thread
        self._sent[name] = key, where
        try:
            self._sent[name] = key, where.but(message=await self._call(send, where, key) or "")
        except PinardError as error:
            if isinstance(error, SlowDown) or not isinstance(error, Unavailable):
                # The platform said that it did nothing.
                del self._sent[name]
            raise

    async def _post(self, name: str, kind: PostKind, card: Card) -> str:
        await self._send(
            name, lambda where, key: self._platform.post(where, Post(key=key, card=card, kind=kind))
        )
        return "Posted."

    async def _post_root(self) -> str:
        await self._post("session card", "root", samples.root(self._began))
        return f"Posted in channel {self._channel.channel}."

    @property
    def _root(self) -> Origin:
        return self._sent["session card"][1]

    async def _open_thread(self) -> str:
        self._thread = self._channel.but(
            thread=await self._call(self._platform.open_thread, self._root, samples.TITLE)
        )
        return "Opened."

    async def _get_link(self) -> str:
        self._link = await self._call(self._platform.link, self._thread)
        return "The thread has an address."

    async def _edit(self) -> str:
        card = samples.root(self._began, edited=True)
        await self._call(
            self._platform.edit, self._root, Post(key=self._sent["session card"][0], card=card, kind="root")
        )
        now = await self._call(self._platform.message, self._root)
        if samples.EDITED not in now.text + now.material:
            raise PinardError("The edit was taken, but the card reads back without it.")
        return "The session card reads back as edited."

    async def _react(self) -> str:
        await self._call(self._platform.show_receipt, self._root, "queued")
        await self._call(self._platform.show_receipt, self._root, "done")
        return "One was added, and replaced by another."

    async def _upload(self) -> str:
        content = samples.DIFF.encode()
        await self._send("file", lambda to, key: self._platform.upload(to, key, f"{key}.diff", content))
        # Slack shares a file a moment after it has answered.
        waits = pauses(0.2, 1)
        while not await self._located("file"):
            await asyncio.sleep(next(waits))
        return "A file is in the thread."

    async def _download(self) -> str:
        if not ("file" in self._sent and (place := await self._located("file"))):
            raise PinardError("There is no file to download. Mend the upload first.")
        files = (await self._call(self._platform.message, place)).files
        if [await self._call(self._platform.download, file) for file in files] != [samples.DIFF.encode()]:
            raise PinardError("The file came back changed. Check any proxy or filter on downloads.")
        return "The file came back unchanged."

    async def _read_back(self) -> str:
        listed = {
            each.origin.message
            for each in await self._call(self._platform.history, self._thread, "")
            if each.own
        }
        posted = {name: each for name, each in self._sent.items() if each[1].thread and each[1].message}
        if missing := [name for name, (_, place) in posted.items() if place.message not in listed]:
            raise PinardError(f"The thread's history lacks the {', '.join(missing)}.")
        if await self._search(*self._sent["session card"]) != self._root.message:
            raise PinardError("A card cannot be found by its key, so a restart could post one twice.")
        return f"All {len(posted)} replies read back, and a card is found by its key."

    async def _search(self, key: str, place: Origin) -> str | None:
        since = self._began.timestamp() - _CLOCK_SLACK_SECONDS
        return await self._call(self._platform.find, place.but(message=""), key, since)

    async def _located(self, name: str) -> Origin | None:
        """The message that was sent under that name. One whose id is not known is searched for."""
        key, place = self._sent[name]
        if not place.message:
            place = place.but(message=await self._search(key, place) or "")
            self._sent[name] = key, place
        return place if place.message else None

    async def _clean_up(self) -> list[Finding]:
        if not self._sent:
            return []
        self._end = time.monotonic() + CLEAN_SECONDS
        subject, where = f"{self._subject} clean-up", self._link or f"channel {self._channel.channel}"
        # By cause, what may still be there.
        left: dict[str, list[str]] = {}
        # The root goes last, as Slack's thread goes with it.
        for name in reversed(self._sent):
            if cause := await self._failure(partial(self._delete, name)):
                id = self._sent[name][1].message
                left.setdefault(cause, []).append(f"{name} ({id})" if id else name)
        fix = f"Look in {where}, and delete what is left by hand."
        found = [
            failed(subject, f"Not deleted: {', '.join(names)}. {cause}", fix) for cause, names in left.items()
        ]
        if self._thread.thread and not left and (cause := await self._failure(self._delete_thread)):
            found.append(
                warning(subject, f"Its messages are deleted, but the thread may remain. {cause}", fix)
            )
        return found or [ok(subject, "All that was sent is deleted.")]

    async def _failure(self, call: Callable[[], Awaitable[None]]) -> str:
        """Why a call that is safe to repeat did not succeed, or "" if it did."""
        try:
            await self._in_time(partial(retry, call, 3))
        except PinardError as error:
            return str(error)
        return ""

    async def _delete(self, name: str) -> None:
        if not (place := await self._located(name)):
            raise PinardError("It was sent and never seen, so it may yet appear.")
        await self._call(self._platform.delete, place)

    async def _delete_thread(self) -> None:
        with contextlib.suppress(Gone):
            if any(not each.own for each in await self._call(self._platform.history, self._thread, "")):
                raise PinardError("Someone has replied in it.")
            await self._call(self._platform.delete, self._thread)
