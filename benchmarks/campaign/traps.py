"""The campaign's end of `sitecustomize.py`."""

import json
import pkgutil
import shutil
from pathlib import Path

from benchmarks.campaign.points import POINTS, SAFEGUARDS


def require_names() -> None:
    """A function that was renamed must stop the campaign, or it would pass with fewer crashes."""
    for place in (*POINTS.values(), *SAFEGUARDS.values()):
        try:
            pkgutil.resolve_name(place.function)
        except (ImportError, AttributeError) as error:
            raise LookupError(f"{place.function} is gone. Update benchmarks/campaign/points.py.") from error


class Traps:
    def __init__(self, folder: Path, without: str) -> None:
        self.env = {"PYTHONPATH": str(folder)}
        self._armed, self._fired = folder / "armed", folder / "fired"
        self._armed.mkdir(parents=True)
        self._fired.mkdir()
        shutil.copy(Path(__file__).with_name("sitecustomize.py"), folder)
        hooks = [vars(point) | {"point": name} for name, point in POINTS.items()]
        hooks += [vars(SAFEGUARDS[without])] if without else []
        (folder / "hooks.json").write_text(json.dumps(hooks))

    def arm(self, point: str, passes: int) -> None:
        (self._fired / point).unlink(missing_ok=True)
        (draft := self._armed / "draft").write_text(str(passes))
        draft.rename(self._armed / point)

    def fired(self, point: str) -> bool:
        return (self._fired / point).exists()

    def disarm(self, point: str) -> None:
        (self._armed / point).unlink(missing_ok=True)
