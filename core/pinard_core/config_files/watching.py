"""Notices when one of the vignoble's own files changes."""

import asyncio
import contextlib
import logging
import os
from collections.abc import AsyncGenerator
from pathlib import Path

from watchfiles import awatch

from pinard_core.config.document import Document
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import ConfigError

log = logging.getLogger(__name__)

_PATTERNS = ("parcelles/*/parcelle.yaml", "vignes/*/VIGNE.md", "vignes/*/LESSONS.md")
# A save is several writes, and is read once they have paused.
_QUIET_MS = 100
_LONGEST_BURST_MS = 400
# No event tells of a new folder's files, a swapped link to a folder, or an edit on a network disk.
_LOOK_MS = 500

_Stamps = dict[Path, tuple[int, ...]]


class Watch:
    """Compares the files with how they stood, so that an event is only ever a reason to look."""

    def __init__(self, vignoble: Vignoble) -> None:
        self._vignoble = vignoble
        self._named: list[Path] = []
        self._seen: _Stamps = {}
        self._mark()

    @property
    def stale(self) -> bool:
        return self._stamps() != self._seen

    async def changed(self) -> None:
        """Return once a file differs from what it was when this last returned."""
        try:
            async with contextlib.aclosing(self._hints()) as hints:
                async for _ in hints:
                    if self.stale:
                        break
        except (OSError, RuntimeError) as error:
            # The system has run out of watches, or a folder has just gone.
            log.warning("Cannot watch the configuration, so it is looked at twice a second: %s", error)
            while not self.stale:
                await asyncio.sleep(_LOOK_MS / 1000)
        self._mark()

    def _hints(self) -> AsyncGenerator[object, None]:
        # Folders, because an editor's save replaces the file. A link's target has a folder of its own.
        files = [*self._seen, *(Path(os.path.realpath(file)) for file in self._seen)]
        return awatch(
            *{file.parent for file in files if os.path.isdir(file.parent)},  # noqa: PTH112
            watch_filter=None,
            recursive=False,
            step=_QUIET_MS,
            debounce=_LONGEST_BURST_MS,
            rust_timeout=_LOOK_MS,
            yield_on_timeout=True,
        )

    def _mark(self) -> None:
        # Stamped before it is read, so that an edit in between counts as the next change.
        main = self._vignoble.config_file
        before = _stamp(main)
        self._named = [main, self._vignoble.root / "schedules.yaml", *rules_files(self._vignoble)]
        self._seen = self._stamps() | {main: before}

    def _stamps(self) -> _Stamps:
        found = [file for pattern in _PATTERNS for file in self._vignoble.root.glob(pattern)]
        return {file: _stamp(file) for file in (*self._named, *found)}


def _stamp(file: Path) -> tuple[int, ...]:
    try:
        stat = file.stat()
    except (OSError, ValueError):
        return ()
    return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def rules_files(vignoble: Vignoble) -> list[Path]:
    """The rules files as named, links and all, even if missing: making one can mend a mistake."""
    try:
        document = Document(vignoble.config_file)
    except ConfigError:
        return []
    expand, root = os.path.expanduser, vignoble.root
    folders = {key[:-1]: root / expand(path) for key, path in document.texts("vignes.*.path")}
    named = document.texts("agent_rules_file", "vignes.*.agent_rules_file")
    return [folders.get(key[:-1], root) / expand(name) for key, name in named]
