"""Driving the user's own service manager: systemd on Linux, launchd on macOS."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Protocol

from pinard_core.app.service import files
from pinard_core.app.service.files import Service
from pinard_core.model.errors import PinardError
from pinard_core.system.service import pauses

# Longer than systemd waits for a service to stop.
_SECONDS = 120


class Manager(Protocol):
    file: Path
    # The command that shows the service's output.
    show_log: str

    def text(self, python: str, env: Mapping[str, str]) -> bytes: ...
    def check(self) -> None:
        """Raise if it cannot be reached, or already starts this installation from a file made by hand."""

    def is_running(self) -> bool: ...
    def start(self) -> None:
        """Start it from its file, now and from now on. One that runs is left running."""

    def stop(self) -> None:
        """Stop it, if it runs."""

    def remove(self) -> None: ...
    def advice(self) -> str:
        """What a person must still do to have it run while they are logged out."""


def manager_of(service: Service) -> Manager:
    return Launchd(service) if sys.platform == "darwin" else Systemd(service)


class Systemd:
    def __init__(self, service: Service) -> None:
        self._service, self._unit = service, f"{service.name}.service"
        settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        self.file = settings / "systemd/user" / self._unit
        self.show_log = f"journalctl --user -u {self._unit}"

    def text(self, python: str, env: Mapping[str, str]) -> bytes:
        return files.systemd_unit(self._service, python, env)

    def check(self) -> None:
        try:
            self._do("daemon-reload")
        except PinardError as error:
            raise PinardError(
                f"{error}\nThis needs systemd, and a login of this user's own, as by ssh and not by su or "
                "sudo. Without systemd, have your service manager run `pinard up` or `pinard host run`."
            ) from None
        folder = self._service.folder
        by_hand = "pinard-host.service" if self._service.role == "host" else f"pinard@{folder.name}.service"
        ours = self._service.role == "host" or folder == (Path.home() / folder.name).resolve()
        if ours and (self.file.parent / "default.target.wants" / by_hand).exists():
            raise _made_by_hand(f"systemctl --user disable --now {shlex.quote(by_hand)}")

    def is_running(self) -> bool:
        return _succeeds("systemctl", "--user", "is-active", "--quiet", self._unit)

    def start(self) -> None:
        self._do("daemon-reload")
        self._do("enable", "--now", self._unit)

    def stop(self) -> None:
        if self.file.exists():
            self._do("stop", self._unit)

    def remove(self) -> None:
        self._do("disable", "--now", self._unit)
        self.file.unlink()
        self._do("daemon-reload")

    def advice(self) -> str:
        try:
            if _run("loginctl", "show-user", str(os.getuid()), "--property=Linger").strip() == "Linger=yes":
                return ""
        except PinardError:
            pass
        return (
            "systemd stops it, with its workers, when you log out. To have it run from boot, "
            "run: loginctl enable-linger"
        )

    def _do(self, *words: str) -> None:
        _run("systemctl", "--user", *words)


class Launchd:
    def __init__(self, service: Service) -> None:
        self._service, self._domain = service, f"gui/{os.getuid()}"
        self._target = f"{self._domain}/{service.name}"
        self._log = Path.home() / "Library/Logs" / f"{service.name}.log"
        self.file = Path.home() / "Library/LaunchAgents" / f"{service.name}.plist"
        self.show_log = f"tail {shlex.quote(str(self._log))}"

    def text(self, python: str, env: Mapping[str, str]) -> bytes:
        return files.launchd_plist(self._service, python, env, self._log)

    def check(self) -> None:
        if not _succeeds("launchctl", "print", self._domain):
            raise PinardError(
                "launchd runs your services only once you have logged in to this Mac's desktop."
            )
        by_hand = self.file.with_name("pinard.plist")
        if by_hand.exists() and f">{self._service.folder}<".encode() in by_hand.read_bytes():
            raise _made_by_hand(f"launchctl bootout {self._domain}/pinard; rm {shlex.quote(str(by_hand))}")

    def is_running(self) -> bool:
        return self._is_loaded() and "state = running" in _run("launchctl", "print", self._target)

    def start(self) -> None:
        self._log.parent.mkdir(parents=True, exist_ok=True)
        _run("launchctl", "enable", self._target)
        if not self._is_loaded():
            _run("launchctl", "bootstrap", self._domain, str(self.file))

    def stop(self) -> None:
        if self._is_loaded():
            # It may return, even with an error, while the job is still ending.
            _succeeds("launchctl", "bootout", self._target)
            if not comes_true(lambda: not self._is_loaded(), _SECONDS):
                raise PinardError(f"launchd did not stop {self._target}.")

    def remove(self) -> None:
        self.stop()
        self.file.unlink()

    def advice(self) -> str:
        return "It runs while you are logged in. On a Mac that nobody uses, turn on automatic login."

    def _is_loaded(self) -> bool:
        return _succeeds("launchctl", "print", self._target)


def comes_true(condition: Callable[[], object], within: float) -> bool:
    deadline, waits = time.monotonic() + within, pauses(longest=0.1)
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(next(waits))
    return True


def _made_by_hand(remedy: str) -> PinardError:
    return PinardError(f"A service that was set up by hand starts this already. First run: {remedy}")


def _run(*argv: str) -> str:
    try:
        done = subprocess.run(argv, capture_output=True, errors="replace", timeout=_SECONDS, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise PinardError(f"Could not run {argv[0]}: {error}") from None
    if done.returncode:
        raise PinardError(f"`{shlex.join(argv)}` failed: {done.stderr.strip()}")
    return done.stdout


def _succeeds(*argv: str) -> bool:
    try:
        _run(*argv)
    except PinardError:
        return False
    return True
