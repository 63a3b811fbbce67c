"""A real terminal: output scrolls above a prompt that stays put, with live progress between them."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator

from prompt_toolkit import PromptSession
from prompt_toolkit.application import in_terminal
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from rich.cells import set_cell_size

from pinard_bot.platforms.console.screen import Screen
from pinard_core.model.text import clip, printable

_LIVE_LINES = 6


class _Completer(Completer):
    def __init__(self, screen: Screen) -> None:
        self._screen = screen

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        begun = document.get_word_before_cursor(WORD=True)
        for word, meaning in self._screen.completions(document.text_before_cursor):
            yield Completion(word, -len(begun), display_meta=printable(meaning))


class PromptScreen(Screen):
    progress_seconds = 0.25
    scripted = False

    def __init__(self) -> None:
        super().__init__()
        self._unwritten: list[str] = []
        self._writer: asyncio.Task[None] | None = None
        self._session: PromptSession[str] = PromptSession(
            self._prompt,
            completer=_Completer(self),
            complete_while_typing=False,
            key_bindings=self._keys(),
            erase_when_done=True,
            reserve_space_for_menu=6,
        )

    @contextlib.asynccontextmanager
    async def reading(self) -> AsyncIterator[None]:
        prompting = asyncio.create_task(self._ask())
        try:
            yield
        finally:
            prompting.cancel()
            await asyncio.wait([prompting, *filter(None, [self._writer])])

    def live(self, key: str, text: str) -> None:
        self._keep(key, text)
        self.refresh()

    def refresh(self) -> None:
        self._session.app.invalidate()

    async def _ask(self) -> None:
        # One prompt for the whole chat: between two, the terminal would echo keys and split a paste.
        with contextlib.suppress(EOFError, OSError):
            await self._session.prompt_async(handle_sigint=False, set_exception_handler=False)
        await self.typed.put(None)

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()

        @keys.add("enter")
        def send(event: KeyPressEvent) -> None:
            # When the queue is full, the text stays where it is.
            with contextlib.suppress(asyncio.QueueFull):
                self.typed.put_nowait(event.current_buffer.text)
                event.current_buffer.reset(append_to_history=True)

        @keys.add("escape", "enter")
        def add_line(event: KeyPressEvent) -> None:
            event.current_buffer.insert_text("\n")

        @keys.add("c-c")
        def clear_or_leave(event: KeyPressEvent) -> None:
            if event.current_buffer.text:
                event.current_buffer.reset(append_to_history=True)
            else:
                event.app.exit(result="")

        return keys

    def _prompt(self) -> StyleAndTextTuples:
        width, place = self._console.width - 1, self.place()
        live = [line for text in self._live.values() for line in printable(text).split("\n")]
        rule = set_cell_size(f"── {printable(place.label)} {'─' * width}", width)
        return [
            ("", "\n"),
            *(("ansicyan", f"  {clip(line.expandtabs(1), width - 2)}\n") for line in live[-_LIVE_LINES:]),
            ("ansibrightblack", f"{rule}\n"),
            ("bold", f"{printable(place.prompt)}> "),
        ]

    def _write(self, text: str) -> None:
        self._unwritten.append(text)
        if not self._session.app.is_running:
            self._flush()
        elif not self._writer:
            self._writer = asyncio.create_task(self._write_above())

    async def _write_above(self) -> None:
        try:
            while self._unwritten:
                async with in_terminal():
                    self._flush()
        finally:
            self._writer = None

    def _flush(self) -> None:
        super()._write("".join(self._unwritten))
        self._unwritten.clear()
