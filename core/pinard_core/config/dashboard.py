"""`dashboard` in vignes.yaml: where the dashboard listens, and whether `pinard up` runs it."""

import re
from ipaddress import ip_address
from typing import Self

from pydantic import Field, field_validator, model_validator

from pinard_core.config.webhooks import Webhooks

_URL = re.compile(r"(https?)://([a-z0-9][a-z0-9._-]*|\[[0-9a-f:]+\])(?::([0-9]{1,5}))?/?")
_USUAL_PORTS = {"http": "80", "https": "443"}


class Dashboard(Webhooks):
    port: int = Field(default=7470, ge=1, le=65535)
    # What people's browsers open, if not `bind` and `port`: a proxy, or this machine by its name.
    url: str = ""

    @field_validator("url")
    @classmethod
    def _origin(cls, typed: str) -> str:
        """As a browser writes it in the Origin header."""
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
