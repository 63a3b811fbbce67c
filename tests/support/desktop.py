"""Desktops, each on a D-Bus of its own: `desktop` is a stand-in at the wire, and `dunst` is real.

    async def test_something(site, desktop):
        await site.up(env=desktop.env)
        popup = await desktop.popup(ask)        # or any text in it; `popup.at` is a time.perf_counter()
        await desktop.click(popup, "allow")     # False if the popup had already gone
        await desktop.gone(popup)

`desktop.showing` lists the popups on the screen, and `desktop.history` all that there have been.
Parametrize `desktop` indirectly with `Gnome` or `Kde` for a stand-in with that desktop's ways.
"""

import asyncio
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.site import PATIENCE, eventually

if sys.platform == "linux":
    from dbus_fast import Message, MessageType
    from dbus_fast.aio import MessageBus

NAME = "org.freedesktop.Notifications"
PATH = "/org/freedesktop/Notifications"
EXPIRED, DISMISSED, CLOSED = 1, 2, 3
CRITICAL = 2

# It lists no services, so nothing installed on this machine can be started through it.
_BUS_CONFIG = """<busconfig><type>session</type><listen>unix:path={folder}/bus</listen>
<policy context="default"><allow send_destination="*" eavesdrop="true"/>
<allow eavesdrop="true"/><allow own="*"/></policy></busconfig>"""
_DUNST_CONFIG = """[global]
markup = full
format = "<b>%s</b>\\n%b"
font = DejaVu Sans 11
width = 460
dmenu = {folder}/menu
[urgency_normal]
timeout = 0
"""
_METHODS = {
    "Notify": ("s u s s s as a{sv} i", "u"),
    "CloseNotification": ("u", ""),
    "GetCapabilities": ("", "as"),
    "GetServerInformation": ("", "s s s s"),
}
_SIGNALS = {"NotificationClosed": "u u", "ActionInvoked": "u s", "NotificationReplied": "u s"}


@dataclass
class Popup:
    id: int
    title: str
    # As it was sent, with any escapes.
    body: str
    # Labels, by option.
    buttons: dict
    stays: bool
    at: float
    critical: bool
    # Whether a click on its text is reported.
    clickable: bool
    open: bool = True


class Desktop:
    """A session bus with no notification service on it, and what both kinds of service share."""

    def __init__(self):
        # A socket's path is limited to about 100 bytes.
        self.folder = Path(tempfile.mkdtemp(prefix="pinard-", dir="/tmp"))
        self.env = {"DBUS_SESSION_BUS_ADDRESS": f"unix:path={self.folder}/bus"}
        self.history = []
        self._changed = asyncio.Event()
        self._processes = []
        self._bus = None

    async def open(self):
        (config := self.folder / "bus.conf").write_text(_BUS_CONFIG.format(folder=self.folder))
        daemon = await self._start("dbus-daemon", f"--config-file={config}", "--nofork", "--print-address")
        assert await daemon.stdout.readline(), "dbus-daemon did not start"

    async def _start(self, *argv):
        env = {"PATH": os.environ["PATH"], "HOME": str(self.folder), "LANG": "C.UTF-8", **self.env}
        process = await asyncio.create_subprocess_exec(
            *map(str, argv), env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
        )
        self._processes.append(process)
        return process

    async def _connect(self):
        self._bus = await MessageBus(self.env["DBUS_SESSION_BUS_ADDRESS"]).connect()
        self._bus.add_message_handler(self._hear)

    @property
    def showing(self):
        return [popup for popup in self.history if popup.open]

    async def until(self, condition):
        async with asyncio.timeout(PATIENCE):
            while not (found := condition()):
                await self._changed.wait()
        return found

    async def popup(self, about=""):
        """The popup for that ask, or with that text, once it shows."""
        text = about if isinstance(about, str) else f"ask {about.id}"
        return await self.until(
            lambda: next((p for p in self.showing if text in f"{p.title}\n{p.body}"), None)
        )

    async def gone(self, popup):
        await self.until(lambda: not popup.open)

    def _shown(self, id, arguments):
        _, _, _, title, body, actions, hints, timeout = arguments
        buttons = {k: label for k, label in zip(actions[::2], actions[1::2], strict=True) if k != "default"}
        critical, clickable = hints["urgency"].value == CRITICAL, "default" in actions[::2]
        self.history.append(
            Popup(id, title, body, buttons, timeout == 0, time.perf_counter(), critical, clickable)
        )
        self._announce()

    def _closed(self, id):
        for popup in self.showing:
            popup.open = popup.id != id
        self._announce()

    def _announce(self):
        self._changed.set()
        self._changed = asyncio.Event()

    async def close(self):
        if self._bus:
            self._bus.disconnect()
        for process in reversed(self._processes):
            with contextlib.suppress(ProcessLookupError):
                process.terminate()
            await process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)


class Refusal(Exception):
    """A D-Bus error's name and text."""


class StandIn(Desktop):
    """It refuses what the specification does not allow, and any markup, as Pinard means to send none."""

    def __init__(self):
        super().__init__()
        self.capabilities = ["actions", "body", "body-markup"]
        self.faults = []

    async def open(self):
        await super().open()
        await self.start()

    async def start(self):
        self._last_id = 0
        await self._connect()
        await self._bus.request_name(NAME)

    async def stop(self):
        """As if the service had died. The session's bus stays."""
        self._bus.disconnect()
        await self._bus.wait_for_disconnect()
        for popup in self.showing:
            self._closed(popup.id)

    async def click(self, popup, option):
        assert option in popup.buttons, popup
        return await self._act(popup, "ActionInvoked", option)

    async def click_text(self, popup):
        assert popup.clickable, popup
        return await self._act(popup, "ActionInvoked", "default")

    async def reply(self, popup, text):
        assert "inline-reply" in popup.buttons, popup
        return await self._act(popup, "NotificationReplied", text)

    async def dismiss(self, popup):
        self._close(popup.id, DISMISSED)

    async def _act(self, popup, signal, word):
        if not popup.open:
            return False
        self._bus.send(Message.new_signal(PATH, NAME, signal, "us", [popup.id, word]))
        self._close(popup.id, DISMISSED)
        return True

    def _close(self, id, reason):
        self._closed(id)
        self._bus.send(Message.new_signal(PATH, NAME, "NotificationClosed", "uu", [id, reason]))

    def _hear(self, call):
        if call.message_type is not MessageType.METHOD_CALL or call.path != PATH:
            return None
        if call.member == "Introspect":
            return Message.new_method_return(call, "s", [_introspection()])
        try:
            takes, gives = (types.replace(" ", "") for types in _METHODS[call.member])
            assert (call.interface, call.signature) == (NAME, takes)
            answer = getattr(self, f"_{call.member}")(*call.body)
        except Refusal as refusal:
            return Message.new_error(call, *refusal.args)
        except (AssertionError, KeyError, ValueError, ElementTree.ParseError) as error:
            self.faults.append(f"{call.member} {call.body}: {error!r}")
            answer = None
        if answer is None:
            return Message.new_error(call, "org.freedesktop.DBus.Error.InvalidArgs", "Refused")
        return Message.new_method_return(call, gives, answer)

    def _GetCapabilities(self):
        return [self.capabilities]

    def _GetServerInformation(self):
        return ["stand-in", "Pinard", "1", "1.2"]

    def _Notify(self, *arguments):
        app, replaces, _, title, body, actions, hints, timeout = arguments
        assert app and title and "\n" not in title and not replaces and timeout >= -1
        assert len(set(actions[::2])) == len(actions[1::2]) == len(actions) / 2
        assert "actions" in self.capabilities or actions[::2] in ([], ["default"])
        assert hints["urgency"].signature == "y" and hints["urgency"].value in (0, 1, 2)
        if "body-markup" in self.capabilities:
            assert not len(ElementTree.fromstring(f"<body>{body}</body>")), "markup"
        self._last_id += 1
        self._shown(self._last_id, arguments)
        return [self._last_id]

    def _CloseNotification(self, id):
        if not any(popup.id == id for popup in self.showing):
            return None
        self._close(id, CLOSED)
        return []


class Gnome(StandIn):
    """It ignores time-outs, and keeps only a critical banner up. A program's fourth popup ends its first."""

    pushed_out = 0

    def _GetServerInformation(self):
        return ["gnome-shell", "GNOME", "45.0", "1.2"]

    def _Notify(self, *arguments):
        for popup in self.showing[:-2]:
            self.pushed_out += 1
            self._close(popup.id, EXPIRED)
        answer = super()._Notify(*arguments)
        self.history[-1].stays = self.history[-1].critical
        return answer


class Kde(StandIn):
    """It refuses a popup that equals the last one, closed or not, within `seconds` of that."""

    seconds = 1
    refused = 0
    _last = None

    def _GetServerInformation(self):
        return ["Plasma", "KDE", "6.0.0", "1.2"]

    def _Notify(self, *arguments):
        app, _, _, title, body, actions, *_ = arguments
        look = app, title, body, actions[::2]
        if look == self._last and time.perf_counter() - self.history[-1].at < self.seconds:
            self.refused += 1
            self._announce()
            raise Refusal(f"{NAME}.Error.ExcessNotificationGeneration", "Too many alike")
        self._last = look
        return super()._Notify(*arguments)


def _introspection():
    def arguments(types, direction=""):
        return "".join(f'<arg type="{type}" {direction}/>' for type in types.split())

    members = [f'<signal name="{name}">{arguments(types)}</signal>' for name, types in _SIGNALS.items()]
    for name, (takes, gives) in _METHODS.items():
        listed = arguments(takes, 'direction="in"') + arguments(gives, 'direction="out"')
        members.append(f'<method name="{name}">{listed}</method>')
    return f'<node><interface name="{NAME}">{"".join(members)}</interface></node>'


class Dunst(Desktop):
    """What it shows is learnt by listening in on its bus."""

    async def open(self):
        await super().open()
        x = await self._start("Xvfb", "-displayfd", "1", "-screen", "0", "800x500x24", "-nolisten", "tcp")
        self.env["DISPLAY"] = f":{int(await x.stdout.readline())}"
        # dunst draws no buttons. It offers them to a menu program, one a line, ending "[id,option]".
        (menu := self.folder / "menu").write_text(f"#!/bin/sh\nexec grep -F -f {self.folder}/choice\n")
        menu.chmod(0o755)
        (config := self.folder / "dunstrc").write_text(_DUNST_CONFIG.format(folder=self.folder))
        self._calls, self._service = {}, None
        await self._connect()
        await self._start("dunst", "-config", config)
        await eventually(self._serves, "dunst is on the bus")
        await self._broker("AddMatch", "eavesdrop=true")

    async def _broker(self, member, word):
        name, path = "org.freedesktop.DBus", "/org/freedesktop/DBus"
        return (await self._bus.call(Message(name, path, name, member, signature="s", body=[word]))).body

    async def _serves(self):
        return (await self._broker("NameHasOwner", NAME))[0]

    def _hear(self, message):
        if message.destination == self._bus.unique_name:
            return None
        if message.member == "Notify":
            self._calls[message.sender, message.serial] = message.body
        elif message.member == "NotificationClosed":
            self._closed(message.body[0])
        elif arguments := self._calls.pop((message.destination, message.reply_serial), None):
            self._shown(message.body[0], arguments)
        # It was meant for another, so it must get no answer from here.
        return True

    async def _run(self, *argv):
        process = await self._start(*argv)
        said, _ = await process.communicate()
        assert process.returncode == 0, argv
        return said.decode()

    async def _drawn(self):
        return not self.showing or int(await self._run("dunstctl", "count", "displayed"))

    async def click(self, popup, option):
        assert option in popup.buttons, popup
        await eventually(self._drawn)
        if not popup.open:
            return False
        (self.folder / "choice").write_text(f"[{popup.id},{option}]")
        await self._run("dunstctl", "context")
        await self.gone(popup)
        return True

    async def screenshot(self, file):
        await eventually(self._drawn)
        await self._run("import", "-window", "root", file)


async def _running(kind):
    if sys.platform != "linux":
        pytest.skip("needs D-Bus")
    desktop = kind()
    try:
        await desktop.open()
    except BaseException:
        await desktop.close()
        raise
    return desktop


@pytest.fixture
async def desktop(request):
    desktop = await _running(getattr(request, "param", StandIn))
    yield desktop
    await desktop.close()
    assert not desktop.faults


@pytest.fixture
async def dunst():
    dunst = await _running(Dunst)
    yield dunst
    await dunst.close()
