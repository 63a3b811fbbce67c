"""The terminal as a `Platform`: typed lines become arrivals, and posts go to the display."""

import asyncio
import contextlib
import mimetypes
import re
import secrets
import tempfile
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from pinard_bot.inbound.talks import is_talk
from pinard_bot.model.cards import said
from pinard_bot.model.fitting import whole_text
from pinard_bot.model.grammar import PASS_ON, parse_command
from pinard_bot.model.intent import parse_reply
from pinard_bot.model.platform import (
    LOCAL_CHANNEL,
    Click,
    Command,
    File,
    Incoming,
    Limits,
    Listener,
    Message,
    Post,
    Privacy,
    ReceiptStatus,
    Rejected,
)
from pinard_bot.platforms.console.display import Display
from pinard_bot.platforms.console.drawing import barred
from pinard_bot.platforms.console.lines import HINT, KEYS, Line, completions, read_line
from pinard_bot.platforms.console.screen import Place, Screen
from pinard_core.bus.view import View
from pinard_core.model.asks import Ask
from pinard_core.model.cards import Button, Card
from pinard_core.model.errors import PinardError, Unavailable, UsageError
from pinard_core.model.limits import MB
from pinard_core.model.roles import Speaker
from pinard_core.model.session_names import pick_session
from pinard_core.model.sessions import Origin, Session, names_conductor, workers_in
from pinard_core.model.text import headline, plural

_SURFACE = "terminal"
_ANSWER_SECONDS = 30
_BTW_SECONDS = 300
_PATH_THEN_TEXT = re.compile(r"""(?:"([^"]+)"|'([^']+)'|((?:\\ |\S)+))\s*(.*)""", re.DOTALL)


@dataclass
class _Sent:
    incoming: Incoming
    text: str
    verb: str
    refused: bool = False
    answered: asyncio.Event = field(default_factory=asyncio.Event)


class Terminal:
    name = _SURFACE

    def __init__(self, screen: Screen, view: View, user: str) -> None:
        self.limits = Limits(card_characters=MB, progress_seconds=screen.progress_seconds)
        self.display = Display(screen)
        # Set once the relay has started.
        self.ready = asyncio.Event()
        self.on_refusal: Callable[[str], None] = lambda _: None
        self._screen = screen
        self._view = view
        self._speaker = Speaker(surface=_SURFACE, user=user)
        # The session whose thread this person is speaking in.
        self._thread = ""
        self._threads: set[str] = set()
        self._uploads: set[str] = set()
        self._newest_talk = ""
        self._opened = asyncio.Event()
        # A button that was pressed, and waits for the answer to its question.
        self._questioning: Button | None = None
        self._sent: dict[str, _Sent] = {}
        screen.place, screen.completions = self._place, self._completions

    async def run(self, listener: Listener) -> None:
        listener.connected()
        await self.ready.wait()
        # The first line may name a session that is already running.
        for session in self._workers():
            await self._until_opened(session)
        async with self._screen.reading():
            while (typed := await self._screen.typed.get()) is not None:
                try:
                    if not await self._take(typed, listener):
                        break
                except PinardError as error:
                    self.display.answer(said(str(error), "bad"))
        # Leaving at once would drop a line that the bus does not have yet.
        await self._answers([s for s in self._sent.values() if self._screen.scripted or s.verb != "btw"])

    async def _take(self, typed: str, listener: Listener) -> bool:
        """Act on a typed line. False if it ends the chat."""
        if typed.strip() or self._questioning:
            self._screen.echo(typed)
        line = read_line(typed, in_thread=bool(self._thread))
        # "exit" can be the answer to a question.
        if line.kind == "quit" and (not self._questioning or typed.lstrip().startswith("/")):
            return False
        if incoming := await self._arrival(typed, line):
            sent = self._sent[incoming.id] = _Sent(incoming, typed, _verb(incoming, self._threads))
            listener.received(incoming)
            if not sent.verb:
                sent.answered.set()
            elif sent.verb == "spawn":
                await self._answers([sent])
                await self._enter_spawned(incoming)
            elif sent.verb == "ask":
                await self._answers([sent])
                if not sent.refused:
                    self._enter(self._newest_talk)
            elif self._screen.scripted and sent.verb != "btw":
                await self._answers([sent])
        return True

    async def _arrival(self, typed: str, line: Line) -> Incoming | None:
        if button := self._questioning:
            self._questioning = None
            if typed.strip():
                return Click(**self._envelope(), action=button.action, text=typed)
            self.display.remark("Cancelled.")
        elif typed.strip():
            match line.kind:
                case "press":
                    return self._press(self.display.buttons.pressed(int(line.text)))
                case "command":
                    return self.outside_a_session(typed, line.text)
                case "reply" | "say":
                    return self._reply(line.text, mentioned=line.kind == "reply")
                case "file":
                    return self._reply(*_text_and_file(line.text))
                case "in":
                    self._enter(self._named(line.text.strip()))
                case "keys":
                    self.display.answer(KEYS)
                case "out":
                    self._thread = ""
                    self.display.remark("You are outside any thread.")
        return None

    def outside_a_session(self, typed: str, words: str) -> Incoming:
        """What a line that is not for a session's agent arrives as. `words` lacks any leading /pinard."""
        return Command(**self._envelope(), text=words)

    def _envelope(self, thread: str = "") -> dict[str, Any]:
        id = secrets.token_hex(16)
        origin = Origin(surface=_SURFACE, channel=LOCAL_CHANNEL, thread=thread, message=id)
        return {"id": id, "speaker": self._speaker, "origin": origin, "answer": partial(self._answer, id)}

    def _press(self, button: Button) -> Click | None:
        if not button.question:
            return Click(**self._envelope(), action=button.action)
        self._questioning = button
        self.display.remark(f"{button.question} An empty line cancels.", "yellow")
        return None

    def _reply(self, text: str, *files: File, mentioned: bool = False) -> Message:
        if not self._thread:
            raise UsageError("You are in no thread. Enter one with: /in SESSION")
        return Message(**self._envelope(self._thread), text=text, mentioned=mentioned, files=files)

    def _workers(self) -> list[str]:
        return list(workers_in(self._view.live(Session)))

    def _named(self, part: str) -> str:
        live = self._threads.intersection(self._workers())
        if not part and len(live) != 1:
            raise UsageError("The session is missing. Type: /in SESSION")
        titled = {name: self._view.current(Session, name) for name in live}
        return pick_session(part, titled, dict.fromkeys(self._threads)) if part else live.pop()

    def _enter(self, session: str) -> None:
        self._thread = session
        self.display.remark(f"You are in the thread of {session}. /out leaves it.")

    async def _enter_spawned(self, spawn: Incoming) -> None:
        if self._sent[spawn.id].refused:
            return

        def spawned() -> Session | None:
            return next((s for s in self._view.live(Session).values() if s.origin == spawn.origin), None)

        with contextlib.suppress(TimeoutError):
            session = await self._view.until(spawned, _ANSWER_SECONDS)
            await self._until_opened(session.id)
            self._enter(session.id)

    async def _until_opened(self, session: str) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_ANSWER_SECONDS):
                while session not in self._threads:
                    self._opened.clear()
                    await self._opened.wait()

    async def _answers(self, lines: Sequence[_Sent]) -> None:
        for sent in lines:
            try:
                await asyncio.wait_for(
                    sent.answered.wait(), _BTW_SECONDS if sent.verb == "btw" else _ANSWER_SECONDS
                )
            except TimeoutError:
                raise Unavailable(
                    f"Nothing has answered '{headline(sent.text)}'. See `pinard status`."
                ) from None

    async def _answer(self, id: str, card: Card) -> None:
        sent = self._sent[id]
        self.display.answer(card)
        if card.tone == "bad":
            sent.refused = True
            self.on_refusal(whole_text(card))
        elif sent.verb == "help":
            self.display.answer(HINT)
        elif isinstance(sent.incoming, Click) and sent.incoming.action.startswith("restore:"):
            self._enter(sent.incoming.action.removeprefix("restore:"))
        sent.answered.set()

    def _place(self) -> Place:
        if self._questioning:
            return Place(self._questioning.question, self._questioning.label)
        asks = len(self._view.live(Ask))
        waiting = f" · {plural(asks, 'ask')} open" if asks else ""
        if self._thread and self._thread not in self._workers():
            return Place(f"{self._thread}{waiting}", self._thread.rpartition("--")[2])
        if root := self.display.roots.get(self._thread):
            status = headline(root.parts[0].text).partition(" · ")[0]
            return Place(f"{self._thread} · {status}{waiting}", self._thread.rpartition("--")[2])
        return Place(f"{plural(len(self._workers()), 'session')}{waiting} · type help", "pinard")

    def _completions(self, typed: str) -> list[tuple[str, str]]:
        roots = self.display.roots.items()
        sessions = {name: root.title for name, root in roots if not (is_talk(name) or names_conductor(name))}
        return completions(typed, self._view.directory.vignes, sessions, in_thread=bool(self._thread))

    async def post(self, where: Origin, post: Post) -> str:
        self.display.show(post)
        if any(button.action.startswith(f"{PASS_ON}:") for button in post.card.buttons):
            asked = (s for s in self._sent.values() if s.verb == "btw" and not s.answered.is_set())
            if first := next(asked, None):
                first.answered.set()
        return post.key

    async def edit(self, message: Origin, post: Post) -> None:
        self.display.show(post)
        if (
            post.kind == "root"
            and post.session == self._thread
            and not self._view.current(Session, post.session)
        ):
            self._thread = ""
            self.display.remark(f"{post.session} has ended, so you are outside any thread.")

    async def find(self, where: Origin, key: str, since: float) -> str | None:
        # Printing never fails halfway, so only an upload is ever looked for and there.
        return key if key in self._uploads else None

    async def privacy(self, place: Origin) -> Privacy:
        return "private"

    async def link(self, thread: Origin) -> str:
        return ""

    async def open_thread(self, root: Origin, session: str) -> str:
        self._threads.add(session)
        if is_talk(session):
            self._newest_talk = session
        self._opened.set()
        return session

    async def show_receipt(self, message: Origin, status: ReceiptStatus) -> None:
        # The line may be another terminal's, or a spawn, whose root card is its receipt.
        if (sent := self._sent.get(message.message)) and isinstance(sent.incoming, Message):
            # A side question's answer says how it went.
            lasting = sent.verb not in ("btw", "spawn")
            self.display.receipt(message.message, sent.text, status, lasting=lasting)
            if sent.verb != "btw":
                sent.answered.set()

    async def upload(self, where: Origin, key: str, name: str, content: bytes) -> None:
        self._uploads.add(key)
        try:
            text = content.decode()
        except UnicodeDecodeError:
            path = Path(tempfile.mkdtemp(prefix="pinard-")) / name
            await asyncio.to_thread(path.write_bytes, content)
            text = f"The agent shared a file: {path}"
        self._screen.show(barred(said(text), ()))

    async def history(self, thread: Origin, after: str) -> Sequence[Message]:
        arrivals = (sent.incoming for sent in self._sent.values())
        replies = [m for m in arrivals if isinstance(m, Message) and m.origin.thread == thread.thread]
        return replies[[reply.id for reply in replies].index(after) + 1 :] if after else replies

    async def download(self, file: File) -> bytes:
        try:
            return await asyncio.to_thread(Path(file.url).read_bytes)
        except OSError as error:
            raise Rejected(f"Could not read {file.url}: {error.strerror}.") from error

    async def open_spawn_form(self, command: Command, vignes: Sequence[str]) -> None:
        raise Rejected("The terminal has no forms. Type: spawn PROJECT TASK")


def _verb(incoming: Incoming, sessions: Collection[str]) -> str:
    """What the shared grammar will make of it, which says what answer to expect. Empty if none is due."""
    if isinstance(incoming, Message):
        if incoming.origin.thread not in sessions:
            return "spawn"
        request = parse_reply(incoming.text, incoming.origin.thread, mentioned=incoming.mentioned)
        return request.verb if request else ""
    with contextlib.suppress(UsageError):
        if isinstance(incoming, Command):
            return parse_command(incoming.text).verb
    return "other"


def _text_and_file(words: str) -> tuple[str, File]:
    if not (found := _PATH_THEN_TEXT.match(words)):
        raise UsageError("The path is missing. Type: /file PATH TEXT")
    path = Path(found[1] or found[2] or found[3].replace("\\ ", " ")).expanduser()
    if not path.is_file():
        raise UsageError(f"There is no file {path}.")
    media_type = mimetypes.guess_type(path)[0] or ""
    return found[4], File(name=path.name, media_type=media_type, size=path.stat().st_size, url=str(path))
