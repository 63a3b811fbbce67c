"""The code that an invited person pastes: where the bus is, whom to trust, and a credential for joining."""

import base64
import re
import zlib
from datetime import datetime
from typing import Literal

from pydantic import Field

from pinard_core.bus.auth.access import Access
from pinard_core.model.errors import UsageError
from pinard_core.model.limits import KB
from pinard_core.model.record import Record

_PREFIX = "pinard1"
_LARGEST = 64 * KB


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
