"""Popups over D-Bus, with what desktop-notifier leaves out: markup, restarts, and popups left by a crash."""

import asyncio
import contextlib
import html
from collections.abc import AsyncIterator, Callable
from functools import partial
from pathlib import Path
from typing import Any

from dbus_fast import Message
from dbus_fast.errors import DBusError, DBusFastError
from desktop_notifier import Notification, Urgency
from desktop_notifier.backends.dbus import DBusDesktopNotifier

from pinard_notifiers.desktop.popups import Room
from pinard_notifiers.desktop.screen import ANSWER_SECONDS, APP, NoDesktop, Screen

_SERVICE = "org.freedesktop.Notifications"
_PATH = "/org/freedesktop/Notifications"
_BROKER = ("org.freedesktop.DBus", "/org/freedesktop/DBus")
# GNOME draws no more.
_BUTTONS = 3
# Some releases of GNOME keep no more of one program's popups.
_GNOME_POPUPS = 3
# KDE refuses a popup that equals the one before, for this long after that one.
_REPEAT = f"{_SERVICE}.Error.ExcessNotificationGeneration"
_REPEAT_SECONDS = 1
_DUNST = "dunst draws no buttons. `dunstctl context` lists them in a menu: bind it to a key."
_TURN_OFF = "`pinard up` does without popups if vignes.yaml has `desktop: false`."


class _Backend(DBusDesktopNotifier):
    def __init__(self, ledger: Path | None) -> None:
        super().__init__(APP)
        self._ledger = ledger
        # This run of the notification service. A popup's number means nothing to another.
        self._run = ""
        self._held: list[Callable[[], None]] | None = None

    async def open(self) -> Screen:
        service: Any = await self._init_dbus()
        name, vendor, *_ = await service.call_get_server_information()
        able = await service.call_get_capabilities()
        if "body" not in able:
            raise NoDesktop(f"The desktop ({name}) shows only titles.", "Use another service, such as dunst.")
        gnome = vendor == "GNOME"
        room = Room(
            _BUTTONS if "actions" in able else 0, "inline-reply" in able, _GNOME_POPUPS if gnome else None
        )
        screen = Screen(self, name, room, partial(html.escape, quote=False) if "body-markup" in able else str)
        screen.advice = _DUNST if name == "dunst" else ""
        if gnome:
            # It ignores time-outs. Only a critical popup stays, and shows its buttons unasked.
            screen.staying = Urgency.Critical
        proxy = self.bus.get_proxy_object(*_BROKER, await self.bus.introspect(*_BROKER))
        broker: Any = proxy.get_interface(_BROKER[0])
        broker.on_name_owner_changed(lambda owned, old, new: screen.lost.set() if owned == _SERVICE else None)
        self._run = await broker.call_get_id() + await broker.call_get_name_owner(_SERVICE)
        await self._close_orphans(service)
        return screen

    async def _close_orphans(self, service: Any) -> None:
        """A killed process leaves popups whose buttons do nothing."""
        words = self._ledger.read_text().split() if self._ledger and self._ledger.exists() else []
        for number in words[1:] if words[:1] == [self._run] else ():
            with contextlib.suppress(DBusError):
                await service.call_close_notification(int(number))

    async def send(self, notification: Notification) -> None:
        # A click can arrive together with the popup's number, before the library has noted that.
        held: list[Callable[[], None]] = []
        self._held = held
        try:
            await super().send(notification)
        finally:
            self._held = None
        if self._ledger:
            numbers = map(str, self._platform_to_interface_notification_identifier)
            self._ledger.write_text(" ".join((self._run, *numbers)))
        for handle in held:
            handle()

    async def _send(self, notification: Notification) -> None:
        while True:
            try:
                return await super()._send(notification)
            except DBusError as error:
                if error.type != _REPEAT:
                    raise
            # Its twin may have been closed already, so this one is still needed.
            await asyncio.sleep(_REPEAT_SECONDS)

    def _in_turn(self, handle: Callable[[], None]) -> None:
        if self._held is None:
            handle()
        else:
            self._held.append(handle)

    def _close_own(self, number: int) -> None:
        """Close a popup whose button was chosen: dunst 1.9 keeps it, and the library forgets its number."""
        if number in self._platform_to_interface_notification_identifier:
            self.bus.send(
                Message(_SERVICE, _PATH, _SERVICE, "CloseNotification", signature="u", body=[number])
            )

    def _on_action(self, nid: int, action_key: str) -> None:
        self._in_turn(partial(self._close_own, nid))
        self._in_turn(partial(super()._on_action, nid, action_key))

    def _on_reply(self, nid: int, reply_text: str) -> None:
        self._in_turn(partial(super()._on_reply, nid, reply_text))

    def _on_closed(self, nid: int, reason: int) -> None:
        self._in_turn(partial(super()._on_closed, nid, reason))


@contextlib.asynccontextmanager
async def open_screen(ledger: Path | None) -> AsyncIterator[Screen]:
    backend = _Backend(ledger)
    try:
        yield await _opened(backend)
    finally:
        if hasattr(backend, "bus"):
            backend.bus.disconnect()


async def _opened(backend: _Backend) -> Screen:
    try:
        async with asyncio.timeout(ANSWER_SECONDS):
            return await backend.open()
    except (DBusFastError, OSError, EOFError, KeyError) as error:
        if hasattr(backend, "bus"):
            cause = "No notification service answers on this desktop, so popups would not show."
            fix = "Install and start one, such as dunst or mako."
        else:
            cause = "There is no D-Bus session here, so popups would not show."
            fix = "Run this in a desktop session, with DBUS_SESSION_BUS_ADDRESS set."
        raise NoDesktop(cause, f"{fix} {_TURN_OFF}") from error
