"""A message whose images are sent with it, as attachments."""

import io
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import discord

from pinard_bot.model.platform import ReadyImage


class WithImages(NamedTuple):
    message: dict[str, Any]
    # In an edit, they replace those that the message has.
    images: Sequence[ReadyImage]

    def request(self) -> dict[str, Any]:
        """The arguments for discord.py's `request`."""
        files = [discord.File(io.BytesIO(i.content), i.name, description=i.description) for i in self.images]
        body = self.message | {"attachments": [file.to_dict(index) for index, file in enumerate(files)]}
        form = [{"name": f"files[{n}]", "value": f.fp, "filename": f.filename} for n, f in enumerate(files)]
        return {"files": files, "form": [{"name": "payload_json", "value": json.dumps(body)}, *form]}
