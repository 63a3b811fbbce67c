"""Which of the images that an agent shared show its newest commit."""

from collections.abc import Iterable

from pinard_core.model.cards import Image, Part
from pinard_core.model.events import FileShared
from pinard_core.model.forge import Evidence, Screenshots
from pinard_core.model.limits import IMAGE_TYPES, MB
from pinard_core.model.sessions import Work
from pinard_core.model.text import headline

NAME = "screenshots"
_MOST_KEPT = 10
_MOST_SHOWN = 4
# Four of these fit in one request to Discord.
_LARGEST_SHOWN = 5 * MB
_ENDINGS = (".png", ".jpg", ".jpeg", ".gif")


def after_sharing(shots: Screenshots, shared: FileShared) -> Screenshots:
    if shared.file.media_type not in IMAGE_TYPES:
        return shots
    image = Image(file=shared.file, caption=headline(shared.caption))
    return shots.but(pending=_newest((*shots.pending, image)))


def after_turn(shots: Screenshots, before: Work, work: Work) -> Screenshots:
    """Give the turn's images to the commit that it ended on, unless they show work that has none yet."""
    if not shots.pending:
        return shots
    if work.head == before.head:
        edited = _edits(work) and (shots.held or _edits(work) != _edits(before))
        if edited or work.push_error:
            return shots.but(held=True)
    earlier = shots.images if shots.commit == work.head else ()
    return Screenshots(commit=work.head, images=_newest((*earlier, *shots.pending)) if work.head else ())


def evidence(shots: Screenshots) -> Evidence:
    """For the merge card. It names each image, for a surface that cannot show it."""
    shown = [image for image in shots.images if image.file.size <= _LARGEST_SHOWN][-_MOST_SHOWN:]
    lines = (
        ": ".join(filter(None, (headline(image.file.name), image.caption)))
        + ("" if image in shown else " (only in the thread)")
        for image in shots.images
    )
    part = Part(label="The agent's screenshots", text="\n".join(lines), images=tuple(shown))
    return Evidence(commit=shots.commit, state="shared", parts=(part,))


def _newest(images: Iterable[Image]) -> tuple[Image, ...]:
    """A retake has the same name and caption, and takes the earlier one's place."""
    return tuple({(image.file.name, image.caption): image for image in images}.values())[-_MOST_KEPT:]


def _edits(work: Work) -> list[str]:
    """The uncommitted files, but for the screenshots themselves."""
    return [path for path in work.uncommitted if not path.lower().endswith(_ENDINGS)]
