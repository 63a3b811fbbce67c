"""A send, BTW or interrupt as the command line gives it, so that the daemon can relay a laptop's."""

from typing import Literal

from pydantic import Field

from pinard_core.model.record import Record
from pinard_core.model.roles import Speaker

Deed = Literal["send", "btw", "interrupt"]


class Steer(Record):
    id: str = Field(max_length=200)
    speaker: Speaker
    deed: Deed
    # Any unique part of the name.
    session: str
    text: str = ""
