"""Reading a file that a person wrote, within the limit of size."""

import io
from pathlib import Path

from pinard_core.model.errors import ConfigError
from pinard_core.model.limits import CONFIG_BYTES, MB


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(CONFIG_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > CONFIG_BYTES:
        raise ConfigError(f"{path} is over the limit of {CONFIG_BYTES // MB} MB for a configuration file.")
    return data


def read_text(path: Path) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(read_bytes(path)), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
