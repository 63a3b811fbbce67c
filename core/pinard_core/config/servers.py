"""Where Pinard listens: `dashboard`, `monitoring`, `webhooks` and `listen` in vignes.yaml."""

import re
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, TypeAdapter, field_validator, model_validator

from pinard_core.config.section import Interface, Section


class Webhooks(Section):
    shorthand = "enabled"
    enabled: bool = True
    bind: Interface = "127.0.0.1"
    port: int = Field(default=7480, ge=1, le=65535)


_URL = re.compile(r"(https?)://([a-z0-9][a-z0-9._-]*|\[[0-9a-f:]+\])(?::([0-9]{1,5}))?/?")
_USUAL_PORTS = {"http": "80", "https": "443"}


class Dashboard(Webhooks):
    port: int = Field(default=7470, ge=1, le=65535)
    # What people's browsers open, if not `bind` and `port`: a proxy, or this machine by its name.
    url: str = ""

    @field_validator("url")
    @classmethod
    def _origin(cls, typed: str) -> str:
        """Respell the address as a browser writes it in the Origin header."""
        if not typed:
            return typed
        if not (found := _URL.fullmatch(typed.strip().lower())):
            raise ValueError("Give an address with no path, such as https://pinard.example.com")
        scheme, host, port = found.groups()
        return f"{scheme}://{host}" + ("" if port in (None, _USUAL_PORTS[scheme]) else f":{port}")

    @model_validator(mode="after")
    def _named(self) -> Self:
        if ip_address(self.bind).is_unspecified and not self.url:
            raise ValueError(f"With bind {self.bind}, also give url: the address that people open")
        return self

    def direct_url(self, port: int) -> str:
        """How this machine reaches the dashboard, past any proxy."""
        address = ip_address(self.bind)
        if address.version == 6:
            return f"http://[{'::1' if address.is_unspecified else address}]:{port}"
        return f"http://{'127.0.0.1' if address.is_unspecified else address}:{port}"


_USUAL_PORT = 7490


class Monitoring(Section):
    # With none, nothing listens.
    port: int | None = Field(default=None, ge=1, le=65535)
    bind: Interface = "127.0.0.1"
    logs: Annotated[Literal["text", "json"], BeforeValidator(lambda typed: str(typed).lower())] = "text"

    @model_validator(mode="before")
    @classmethod
    def _on_or_off(cls, given: object) -> object:
        if isinstance(given, bool | str):
            return {"port": _USUAL_PORT} if TypeAdapter(bool).validate_python(given) else {}
        if isinstance(given, dict) and given.get("bind") and "port" not in given:
            return given | {"port": _USUAL_PORT}
        return given


_PORT = 7443
_ADDRESS = re.compile(r"(?:wss://)?([a-z0-9][a-z0-9._-]*|\[[0-9a-f:]+\])(?::([0-9]{1,5}))?/?")


class Listen(Section):
    shorthand = "address"
    # What laptops dial. Once validated, it is always wss://HOST:PORT.
    address: str
    # The interface to listen on. Empty: every one, unless the address is this machine's loopback.
    bind: str = ""
    # With none, Pinard makes a certificate. Relative paths start at the vignoble.
    certificate: Path | None = None
    key: Path | None = None
    # The private authority that signed `certificate`.
    ca: Path | None = None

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
