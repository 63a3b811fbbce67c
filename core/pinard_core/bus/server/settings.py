"""The vignoble's own nats-server: its program, keys, port and configuration. The supervisor runs it."""

import json
import os
import random
import shutil
import socket
import subprocess
import sys
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from pydantic import Field

from pinard_core.bus.auth import jwt
from pinard_core.bus.server import websocket as entrance
from pinard_core.bus.server.versions import INSTALL, Version, check_for_listen, force_sync
from pinard_core.bus.server.websocket import Entrance
from pinard_core.config.servers import Listen
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import ConfigError, Unavailable
from pinard_core.model.record import Record
from pinard_core.system.files import read_saved, write_through

_LOOPBACK = "127.0.0.1"
# Below the ports that Linux and macOS lend to outgoing connections, one of which could take ours.
_PORTS = range(20_000, 32_000)
# The server's own two seconds are too few for a poor link.
_HANDSHAKE_SECONDS = 10
_USUAL_FOLDERS = (
    # Where scripts/setup.sh and scripts/install-nats put one.
    str(Path(sys.executable).parent),
    "~/.local/bin",
    "/usr/sbin",
    "/usr/local/sbin",
    "/usr/local/bin",
    "/opt/homebrew/bin",
    "/home/linuxbrew/.linuxbrew/bin",
)


class Settings(Record):
    """Kept across restarts: workers hold the port, and the account's key names the folder of its streams."""

    port: int
    operator: str = Field(default_factory=lambda: jwt.new_seed(jwt.OPERATOR), repr=False)
    system: str = Field(default_factory=lambda: jwt.new_seed(jwt.ACCOUNT), repr=False)
    account: str = Field(default_factory=lambda: jwt.new_seed(jwt.ACCOUNT), repr=False)
    # As the server was last started.
    entrance: Entrance | None = None

    @property
    def url(self) -> str:
        return f"nats://{_LOOPBACK}:{self.port}"


class OwnServer:
    def __init__(self, vignoble: Vignoble) -> None:
        self._vignoble = vignoble
        self._folder = vignoble.state / "bus"
        self._settings_file = self._folder / "settings.json"
        self._revoked_file = self._folder / "revoked.txt"
        self.config_file = self._folder / "nats.conf"
        # Why `prepare` left out the entrance, if it did.
        self.warning = ""

    def settings(self) -> Settings | None:
        """The saved settings, or None until the server has been prepared once."""
        damaged = ConfigError(
            f"{self._settings_file} is damaged. Put back a copy, or run `pinard down` and remove "
            f"{self._folder}, which loses the messages that wait on the bus."
        )
        return read_saved(self._settings_file, Settings.model_validate_json, damaged)

    def command(self) -> list[str]:
        return [self._program, "--config", str(self.config_file), "--store_dir", str(self._folder)]

    @cached_property
    def _program(self) -> str:
        """The newest one, in any PATH's order: a service and a shell must not take turns with a store."""
        env = self._vignoble.env
        if named := env.get("PINARD_NATS_SERVER"):
            if found := shutil.which(Path(named).expanduser()):
                return str(Path(found).absolute())
            raise ConfigError(f"PINARD_NATS_SERVER names {named}, which is not a program.")
        folders = map(os.path.expanduser, (*os.get_exec_path(env), *_USUAL_FOLDERS))
        paths = filter(None, (shutil.which("nats-server", path=folder) for folder in folders))
        if programs := {Path(path).resolve(): str(Path(path).absolute()) for path in paths}:
            return max(programs.values(), key=version_of)
        raise ConfigError(
            f"nats-server is not installed. {INSTALL}, or set PINARD_NATS_URL to use a server that runs "
            "elsewhere. Without `listen`, `sudo apt install nats-server` will also do."
        )

    def save_revoked(self, keys: Collection[str]) -> None:
        """Save the revoked keys for the server's next start, which does not wait for the daemon."""
        write_through(self._revoked_file, "".join(f"{key}\n" for key in sorted(keys)).encode())

    def _entrance(self, listen: Listen, version: Version) -> Entrance | None:
        try:
            check_for_listen(version)
            return entrance.prepare(self._vignoble, listen)
        except ConfigError as mistake:
            self.warning = (
                f"`listen` stays closed, so laptops and hosts cannot connect. {mistake} "
                "Then start Pinard again."
            )
            return None

    def _make_durable(self, version: Version) -> None:
        forced = force_sync(self._folder / "jetstream", wanted=not version.can_sync)
        if not (forced or version.can_sync):
            raise ConfigError(
                f"{self._program} is version {version}, which on the disk of {self._folder} would lose "
                f"acknowledged messages in a power cut. {INSTALL}. The new server opens the same store."
            )

    def prepare(self, listen: Listen | None = None) -> str:
        """Write what the stopped server needs to start. Returns a notice if its port had to change."""
        before, version = self.settings(), version_of(self._program)
        self._make_durable(version)
        if before and _is_free(before.port):
            settings = before
        else:
            settings = before.but(port=_free_port()) if before else Settings(port=_free_port())
        self.warning = ""
        settings = settings.but(entrance=self._entrance(listen, version) if listen else None)
        if settings != before:
            write_through(self._settings_file, settings.encode())
        revoked = self._revoked_file.read_text().split() if self._revoked_file.exists() else []
        text = configuration(settings, revoked, sync=version.can_sync)
        write_through(self.config_file, text.encode())
        if before and before.port != settings.port:
            return f"Another program has taken port {before.port}, so the bus moves to port {settings.port}."
        return ""


def version_of(program: str) -> Version:
    try:
        said = subprocess.run([program, "--version"], capture_output=True, text=True, check=False).stdout
    except OSError:
        said = ""
    return Version.read(said)


def account_claims(settings: Settings, revoked: Collection[str]) -> str:
    operator, account = jwt.Key(settings.operator), jwt.Key(settings.account)
    return jwt.account_jwt(operator, account, "pinard", jetstream=True, revoked=revoked)


def accounts(settings: Settings, revoked: Collection[str] = ()) -> dict[str, object]:
    """In operator mode the server trusts whoever the account signs for, so a new user needs no reload."""
    operator, system, account = map(jwt.Key, (settings.operator, settings.system, settings.account))
    return {
        "operator": jwt.operator_jwt(operator, system),
        "system_account": system.public,
        "resolver": "MEMORY",
        "resolver_preload": {
            system.public: jwt.account_jwt(operator, system, "system", jetstream=False),
            account.public: account_claims(settings, revoked),
        },
    }


def configuration(settings: Settings, revoked: Collection[str] = (), *, sync: bool = False) -> str:
    options: dict[str, object] = {
        "listen": f"{_LOOPBACK}:{settings.port}",
        # A worker's permissions travel in its first line, and long names take that past the usual 4 KB.
        "max_control_line": 16384,
        # By default the cap is a share of the room that is free at start, which a tight disk is over.
        "jetstream": {"max_file_store": 2**50} | ({"sync_interval": "always"} if sync else {}),
        **accounts(settings, revoked),
    }
    if way_in := settings.entrance:
        tls = {"cert_file": way_in.certificate, "key_file": way_in.key, "timeout": _HANDSHAKE_SECONDS}
        websocket = {"listen": way_in.socket, "tls": tls, "handshake_timeout": f"{_HANDSHAKE_SECONDS}s"}
        options = {"websocket": websocket} | options
    return as_configuration(options)


def as_configuration(options: dict[str, object]) -> str:
    return "".join(
        f"{name}: {json.dumps(value, indent=2, ensure_ascii=False)}\n" for name, value in options.items()
    )


def _is_free(port: int) -> bool:
    try:
        socket.create_server((_LOOPBACK, port)).close()
    except OSError:
        return False
    return True


def _free_port() -> int:
    for port in random.sample(_PORTS, 100):
        if _is_free(port):
            return port
    raise Unavailable(f"The bus found no port to listen on at {_LOOPBACK}. Is the loopback interface up?")
