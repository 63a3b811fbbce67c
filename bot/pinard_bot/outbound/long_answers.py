"""An answer that came in several events, as one text that a platform will take as a file."""

import asyncio
import contextlib

from pinard_core.bus.client import Bus, Happening
from pinard_core.model.events import Answer
from pinard_core.model.limits import MB

# Discord takes files of up to 10 MB.
FILE_BYTES = 8 * MB
# A worker that is killed may never send the rest.
_REST_SECONDS = 60


async def joined(bus: Bus, first: Happening, answer: Answer) -> Answer:
    """The answer of which this is the first part. If some is left out, its first words say so."""
    text, last = bytearray(answer.text.encode()), answer
    with contextlib.suppress(TimeoutError):
        async with (
            asyncio.timeout(_REST_SECONDS),
            contextlib.aclosing(bus.events(first.address, first.sequence)) as later,
        ):
            async for happening in later:
                if isinstance(part := happening.event, Answer):
                    if part.part != last.part + 1:
                        break
                    text += part.text.encode()
                    last = part
                    if last.part == last.parts or len(text) > FILE_BYTES:
                        break
    whole = text[:FILE_BYTES].decode(errors="ignore")
    if len(text) > FILE_BYTES:
        whole = f"The answer is too long, so this text is only its first {FILE_BYTES // MB} MB.\n\n{whole}"
    elif last.part < last.parts:
        whole = f"The answer has not all arrived, so this text is only its first part.\n\n{whole}"
    return answer.but(text=whole, parts=1)
