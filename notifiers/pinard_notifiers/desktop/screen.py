"""A desktop that popups are drawn on, through desktop-notifier."""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator, Callable
from functools import partial

from desktop_notifier import Button, Notification, ReplyField, Urgency
from desktop_notifier.backends.base import DesktopNotifierBackend

from pinard_core.model.errors import ConfigError
from pinard_notifiers.desktop.popups import OPEN, Popup, Room

APP = "Pinard"
ANSWER_SECONDS = 10

# Given the option and any typed text. An empty option means that the popup was only closed.
Answered = Callable[[str, str], None]


class NoDesktop(ConfigError):
    """Nothing here would show a popup."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause} {fix}")
        self.cause, self.fix = cause, fix


class Screen:
    def __init__(
        self, backend: DesktopNotifierBackend, name: str, room: Room, escape: Callable[[str], str] = str
    ) -> None:
        self._backend = backend
        self._escape = escape
        self.name = name
        self.room = room
        # What a person should know about using this desktop.
        self.advice = ""
        # For a desktop that takes a popup even when it may not show it: what to do if none appears.
        self.if_unseen = ""
        # The urgency of a popup that is to stay.
        self.staying = Urgency.Normal
        # Begins each popup's id, to tell ours from other programs'.
        self.mark = ""
        # Set once the desktop has gone, and its popups with it.
        self.lost = asyncio.Event()

    async def show(self, popup: Popup, answered: Answered = lambda option, text: None) -> str:
        """Show a popup, and return its id once the desktop has taken it."""
        taken, reply = asyncio.Event(), popup.reply
        notification = Notification(
            popup.title,
            self._escape(popup.body),
            # macOS keeps the ids of the first buttons that had these labels.
            buttons=tuple(Button(c.label, partial(answered, c.option, ""), c.option) for c in popup.buttons),
            reply_field=ReplyField(reply.label, "Send", partial(answered, reply.option)) if reply else None,
            on_dispatched=taken.set,
            on_clicked=partial(answered, OPEN, ""),
            on_dismissed=partial(answered, "", ""),
            urgency=self.staying if popup.stays or popup.answers else Urgency.Normal,
            timeout=0 if popup.stays else -1,
            identifier=self.mark + secrets.token_hex(8),
        )
        async with self._in_time():
            await self._backend.send(notification)
        # The library only logs a failure.
        if not taken.is_set():
            raise self._failed("did not take a popup")
        return notification.identifier

    async def clear(self, id: str) -> None:
        # The library raises this for a popup that has already gone.
        with contextlib.suppress(KeyError):
            async with self._in_time():
                await self._backend.clear(id)

    @contextlib.asynccontextmanager
    async def _in_time(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                yield
        except (OSError, EOFError) as error:
            raise self._failed("does not answer") from error

    def _failed(self, how: str) -> NoDesktop:
        return NoDesktop(f"The desktop ({self.name}) {how}.", "Restart its notification service.")
