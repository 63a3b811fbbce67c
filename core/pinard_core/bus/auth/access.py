"""Where a bus is and how to get in, and the code that carries this to an invited person."""

import base64
import re
import zlib
from datetime import datetime
from typing import Literal
from urllib.parse import unquote, urlsplit

from pydantic import Field

from pinard_core.model.errors import UsageError
from pinard_core.model.limits import KB
from pinard_core.model.record import Record

_PREFIX = "pinard1"
_LARGEST = 64 * KB


class Access(Record):
    # One URL, or several with commas between. It may hold a user and password, or a token.
    url: str = Field(repr=False)
    jwt: str = Field(default="", repr=False)
    seed: str = Field(default="", repr=False)
    # A private CA's certificate, as PEM.
    ca: str = ""
    # Replies come under this prefix, so that a limited credential cannot read another's.
    reply_prefix: str = "_INBOX"
    # An enrolled machine publishes everything under this prefix, for the daemon to pass on.
    gate: str = ""
    # For a second connection, by the same key: see `remote_worker.py`.
    live_jwt: str = Field(default="", repr=False)

    @property
    def servers(self) -> list[str]:
        return [url.strip() for url in self.url.split(",")]

    @property
    def login(self) -> dict[str, str]:
        """The first URL's user and password, or token. The library would send them still percent-encoded."""
        parts = urlsplit("//" + self.servers[0].rpartition("://")[2])
        if parts.password is not None:
            return {"user": unquote(parts.username or ""), "password": unquote(parts.password)}
        return {"token": unquote(parts.username)} if parts.username else {}

    @property
    def over_websocket(self) -> bool:
        return self.servers[0].lower().startswith(("ws://", "wss://"))

    @property
    def where(self) -> str:
        """The address, fit to be shown."""
        scheme, _, rest = self.servers[0].rpartition("://")
        return f"{scheme or 'nats'}://{rest.rpartition('@')[2]}"


class Code(Record):
    # It names a folder on the laptop.
    vignoble: str = Field(pattern="^[A-Za-z0-9][A-Za-z0-9_-]{0,35}$")
    access: Access
    expires_at: datetime
    # Only to catch a code that is given to the wrong verb. The daemon knows what each is for.
    kind: Literal["laptop", "host"] = "laptop"

    @property
    def terms(self) -> str:
        return f"It works once, until {self.expires_at.astimezone():%Y-%m-%d %H:%M %Z}."

    def text(self) -> str:
        packed = zlib.compress(self.model_dump_json(exclude_defaults=True).encode(), 9)
        # Not `-` and `_`, which chat takes for emphasis. Shells leave `+` and `/` alone too.
        return _PREFIX + base64.b64encode(packed).decode().rstrip("=")

    @classmethod
    def read(cls, pasted: str) -> "Code":
        """Parse a pasted code, even with its lines wrapped, or with quotes or a command around it."""
        _, found, rest = pasted.partition(_PREFIX)
        if not found:
            raise UsageError(
                f"That is not a code from `pinard invite` or `host invite`: those start with {_PREFIX}."
            )
        letters = re.sub(r"[^A-Za-z0-9+/]", "", rest)
        unpacker = zlib.decompressobj()
        try:
            # What follows the packed data is ignored, so padding it out is harmless.
            data = unpacker.decompress(base64.b64decode(letters + "A" * (-len(letters) % 4)), _LARGEST)
            if unpacker.eof:
                return cls.model_validate_json(data)
        except (ValueError, zlib.error):
            pass
        raise UsageError("That code is cut short or damaged. Copy all of it again.")
