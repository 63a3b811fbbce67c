"""Serves the images on open asks' cards, to those who may see the ask."""

from starlette.responses import Response

from pinard_bot.web.access.sign_ins import Visit
from pinard_core.model.errors import PinardError
from pinard_core.model.limits import IMAGE_TYPES
from pinard_core.model.privacy import visible_asks


async def image(visit: Visit, id: str) -> Response:
    asks = visible_asks(visit.view, visit.actor)
    files = (image.file for ask in asks for part in ask.parts for image in part.images)
    # Any other type, as SVG, could run a script as the visitor.
    if not (file := next((each for each in files if each.id == id and each.media_type in IMAGE_TYPES), None)):
        return Response("No open card has that image.", 404, media_type="text/plain")
    try:
        content = await visit.bus.get_file(file)
    except PinardError as error:
        return Response(str(error), 404, media_type="text/plain")
    return Response(content, media_type=file.media_type, headers={"cache-control": "private, max-age=3600"})
