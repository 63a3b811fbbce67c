"""What the Go tool keeps in ~/.config/pinard. Anything that is set in our own way wins over it."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from pinard_core.config.reading import read_bytes
from pinard_core.system.files import write_through

# Every verb comes through here, and most machines have none of these files: parsers are imported late.
if TYPE_CHECKING:
    from pinard_core.config.go_credentials import Credentials

_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")


def env_file(env: Mapping[str, str]) -> Path:
    return _folder(env) / "env"


def credentials(env: Mapping[str, str]) -> "Credentials | None":
    named = os.path.expanduser(env.get("PINARD_CREDENTIALS", ""))  # noqa: PTH111
    path = Path(named) if named else _folder(env) / "credentials.yaml"
    if not os.path.isfile(path):  # noqa: PTH113 (Path's raises in a folder that we may not enter)
        return None
    from pinard_core.config.go_credentials import read

    return read(path)


def beneath(own: dict[str, str], state: Path) -> dict[str, str]:
    """Our variables, and what the Go tool's files add to them. /dev/null turns them all off."""
    if own.get("PINARD_CREDENTIALS") == os.devnull:
        return own
    env = own
    if os.path.isfile(path := env_file(own)):  # noqa: PTH113
        from pinard_core.config.env_file import read_variables

        env = read_variables(path) | own
    if found := credentials(env):
        from pinard_core.config.go_credentials import with_variables

        env = with_variables(env, found)
    if bundle := _bundle(_folder(own) / "certs", state / "go-certs.pem"):
        env = {"PINARD_GITLAB_CA": bundle} | env
        if "PINARD_NATS_URL" not in own and env.get("PINARD_NATS_URL", "").startswith(("wss:", "tls:")):
            env = {"PINARD_NATS_CA": bundle} | env
    return env


def _folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or os.path.expanduser("~"), ".config/pinard")  # noqa: PTH111


def _bundle(folder: Path, bundle: Path) -> str:
    """Gather the folder's certificates into one file, as our variables name only one."""
    files = sorted(file for file in folder.glob("*") if file.is_file()) if os.path.isdir(folder) else []  # noqa: PTH112
    data = b"".join(found + b"\n" for file in files for found in _CERTIFICATE.findall(read_bytes(file)))
    if data and not (bundle.exists() and bundle.read_bytes() == data):
        write_through(bundle, data)
    return str(bundle) if data else ""
