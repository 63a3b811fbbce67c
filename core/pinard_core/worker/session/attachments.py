"""A message as the blocks of a prompt, with its files fetched from the bus."""

import base64
import re
from functools import partial

from pinard_core.agent_side.bridges.wire import text_block
from pinard_core.model.errors import PinardError
from pinard_core.model.limits import MB
from pinard_core.model.messages import Attachment, InboxMessage
from pinard_core.system.files import write_through
from pinard_core.system.service import retry_forever
from pinard_core.worker.acp.rpc import Json
from pinard_core.worker.session.context import Context

# Models refuse other types, and images over 5 MB once encoded; such a block would spoil every later turn.
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_IMAGE_BYTES = 3.5 * MB


async def blocks_of(message: InboxMessage, context: Context, *, images: bool) -> list[Json]:
    """The prompt for a message. Its last block is text: the person's own words, if they wrote any."""
    pictures, notes = [], []
    for attachment in message.attachments:
        file = context.assignment.attachments / attachment.id / _safe_name(attachment)
        try:
            if not file.exists():
                write_through(file, await retry_forever(partial(context.bus.get_file, attachment)))
        except PinardError:
            notes.append(f"The attached file {file.name} has expired. Ask for it again if you need it.")
            continue
        notes.append(f"Attached file: {file}")
        if images and attachment.media_type in _IMAGE_TYPES and attachment.size <= _IMAGE_BYTES:
            data = base64.b64encode(file.read_bytes()).decode()
            pictures.append({"type": "image", "mimeType": attachment.media_type, "data": data})
    texts = ["\n".join(notes), message.message]
    return [*pictures, *(text_block(text) for text in texts if text.strip())]


def _safe_name(attachment: Attachment) -> str:
    return re.sub(r"[^\w.-]+", "_", attachment.name)[-60:].lstrip(".-") or "file"
