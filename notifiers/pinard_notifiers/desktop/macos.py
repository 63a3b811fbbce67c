"""Popups on macOS. Notification Centre serves only a signed Python in an app bundle."""

import asyncio
import contextlib
import subprocess
from collections.abc import AsyncIterator
from importlib import import_module
from pathlib import Path
from typing import Any

from desktop_notifier import Notification
from desktop_notifier.backends.dummy import DummyNotificationCenter

from pinard_core.model.names import digest
from pinard_notifiers.desktop.popups import Room
from pinard_notifiers.desktop.screen import APP, NoDesktop, Screen

_BUTTONS = 4
# The text comes as arguments, so it is never read as AppleScript.
_SCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"


class _Plain(DummyNotificationCenter):
    """Popups through AppleScript, which has no buttons and cannot take one back."""

    async def _send(self, notification: Notification) -> None:
        argv = ["osascript", "-e", _SCRIPT, "--", notification.title, notification.message]
        process = await asyncio.create_subprocess_exec(*argv, stdin=subprocess.DEVNULL)
        try:
            if status := await process.wait():
                raise subprocess.CalledProcessError(status, argv[0])
        finally:
            if process.returncode is None:
                process.kill()


def plain_screen() -> Screen:
    screen = Screen(_Plain(APP), "macOS, with an unsigned Python", Room(buttons=0))
    screen.advice = "For buttons, install Pinard with the Python from python.org, which is signed."
    # macOS counts these as Script Editor's, and osascript neither asks for permission nor fails without it.
    screen.if_unseen = (
        'If none appeared, open Script Editor, run `display notification "test"` there, and allow it. '
        "Then choose Alerts in System Settings, under Notifications, Script Editor."
    )
    return screen


def _signed() -> bool:
    return bool(import_module("desktop_notifier.backends.macos_support").is_signed_bundle())


def prepare_loop() -> None:
    """Have the main thread run a Core Foundation loop, without which no click arrives."""
    if _signed():
        asyncio.set_event_loop_policy(import_module("rubicon.objc.eventloop").EventLoopPolicy())


def _notification_centre() -> Any:
    """The library's backend. It must erase nothing: to macOS, all that this Python runs is one app."""
    cocoa = import_module("desktop_notifier.backends.macos").CocoaNotificationCenter
    # At its start it would forget every set of buttons, those of other processes' live popups too.
    return type("Centre", (cocoa,), {"_clear_notification_categories": lambda self: None})(APP)


@contextlib.asynccontextmanager
async def open_screen(ledger: Path | None) -> AsyncIterator[Screen]:
    if not _signed():
        yield plain_screen()
        return
    backend = _notification_centre()
    if not await backend.request_authorisation():
        raise NoDesktop(
            "macOS does not let Python show notifications.",
            "Allow them in System Settings, under Notifications, Python, and choose Alerts.",
        )
    screen = Screen(backend, "macOS", Room(_BUTTONS, reply=True))
    if ledger:
        # macOS keeps the list itself, so the ledger's path only tells this installation's popups apart.
        screen.mark = f"pinard-{digest(str(ledger), 12)}-"
        for id in await backend.get_current_notifications():
            if id.startswith(screen.mark):
                await screen.clear(id)
    yield screen
