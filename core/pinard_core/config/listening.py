"""`listen` in vignes.yaml: where laptops reach the bus."""

import re
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import field_validator, model_validator

from pinard_core.config.section import Section

_PORT = 7443
_ADDRESS = re.compile(r"(?:wss://)?([a-z0-9][a-z0-9._-]*|\[[0-9a-f:]+\])(?::([0-9]{1,5}))?/?")


class Listen(Section):
    # What laptops dial. Once validated, it is always wss://HOST:PORT.
    address: str
    # The interface to listen on. Empty: every one, unless the address is this machine's loopback.
    bind: str = ""
    # With none, Pinard makes a certificate. Relative paths start at the vignoble.
    certificate: Path | None = None
    key: Path | None = None
    # The private authority that signed `certificate`.
    ca: Path | None = None

    @model_validator(mode="before")
    @classmethod
    def _just_the_address(cls, given: object) -> object:
        return given if given is None or isinstance(given, dict | cls) else {"address": str(given)}

    @field_validator("address")
    @classmethod
    def _dialable(cls, address: str) -> str:
        found = _ADDRESS.fullmatch(address.strip().lower())
        port = int(found[2] or _PORT) if found else 0
        if not found or not 0 < port < 65536 or re.fullmatch(r"\d+|0\.0\.0\.0|\[::\]|true|false", found[1]):
            raise ValueError(f"give the name and port that laptops dial, such as pinard.example.com:{_PORT}")
        return f"wss://{found[1]}:{port}"

    @model_validator(mode="after")
    def _whole_pair(self) -> Self:
        if bool(self.certificate) != bool(self.key):
            raise ValueError("give both certificate and key, or neither")
        return self

    @property
    def host(self) -> str:
        return urlsplit(self.address).hostname or ""

    @property
    def port(self) -> int:
        return urlsplit(self.address).port or _PORT

    @property
    def interface(self) -> str:
        if self.bind:
            return self.bind.strip("[]")
        if self.host == "localhost":
            return "127.0.0.1"
        if re.fullmatch(r"127\.[\d.]+|::1", self.host):
            return self.host
        return "::" if ":" in self.host else "0.0.0.0"
