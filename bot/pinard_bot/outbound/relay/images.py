"""Gets a card's images from the bus to the platform. One that fails is left out: the card names it."""

import asyncio
import logging

from pinard_bot.model.platform import ReadyImage, ShowsImages
from pinard_bot.outbound.context import Context
from pinard_core.model.asks import Ask
from pinard_core.model.cards import Image
from pinard_core.model.errors import PinardError

log = logging.getLogger(__name__)

# The card waits for its images, so that its buttons do not move under someone's finger.
_SECONDS = 8


class Images:
    def __init__(self, context: Context) -> None:
        self._context = context
        # By open ask, then by file. None for one that failed, which is not waited for twice.
        self._ready: dict[str, dict[str, ReadyImage | None]] = {}

    async def of(self, ask: Ask) -> tuple[ReadyImage, ...]:
        known, platform = self._ready.pop(ask.id, {}), self._context.platform
        images = [image for part in ask.parts for image in part.images]
        if not (images and isinstance(platform, ShowsImages)):
            return ()
        if not ask.ended:
            new = {image.file.id: image for image in images if image.file.id not in known}
            prepared = await asyncio.gather(*(self._prepare(platform, image) for image in new.values()))
            known |= dict(zip(new, prepared, strict=True))
            known = self._ready[ask.id] = {image.file.id: known[image.file.id] for image in images}
        return tuple(filter(None, (known.get(image.file.id) for image in images)))

    async def _prepare(self, platform: ShowsImages, image: Image) -> ReadyImage | None:
        file, redact = image.file, self._context.poster.redact
        try:
            async with asyncio.timeout(_SECONDS):
                content = await self._context.bus.get_file(file)
                words = redact(image.caption or file.name)
                return await platform.prepare_image(ReadyImage(file.id, redact(file.name), words, content))
        except (PinardError, TimeoutError) as error:
            log.warning("A card goes without the image %s. %s", file.name, error)
            return None
