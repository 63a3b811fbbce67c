"""Which of a vignoble's files a backup holds. It names them, so that a new secret is not taken unawares."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from pinard_core.client.records import TABLES
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.watching import rules_files
from pinard_core.store.disk import Entry

_CONFIGURATION = (
    *("vignes.yaml", "schedules.yaml", "PINARD.md", "VIGNOBLE.md"),
    *("vignes/*/VIGNE.md", "vignes/*/LESSONS.md", "parcelles/**/*"),
)
_SECRETS = (".env", ".state/bus/settings.json", ".state/bus/revoked.txt", ".state/bus/tls-*")
# Not `worker.json`, which names a process of this machine, nor `agent/`, which may hold a sign-in.
_A_WORKERS = ("journal.json", "transcript.jsonl", "rewind.json", "workspace-made", "attachments/*/*")
_SAVED = ("saved/*.tar", "saved/words", "saved-earlier/*.tar")
# The audit log's head is read before its lines, as it is written after them.
_REST = (
    *("audit.head", "audit.jsonl", "daemon-store"),
    *("forges/*/requests/*.json", "forges/*/runs/*.json", "conductors/**/*"),
)


def _matching(folder: Path, patterns: Iterable[str]) -> list[Path]:
    return [path for pattern in patterns for path in folder.glob(pattern) if path.is_file()]


def configuration(vignoble: Vignoble) -> list[Path]:
    rules = (Path(os.path.normpath(file)) for file in rules_files(vignoble))
    own = [file for file in rules if file.is_relative_to(vignoble.root) and file.is_file()]
    return [*_matching(vignoble.root, _CONFIGURATION), *own]


def secrets(vignoble: Vignoble) -> list[Path]:
    return _matching(vignoble.root, _SECRETS)


def records(vignoble: Vignoble) -> list[Path]:
    tables = (f"{table}/{part}[!.]*.json" for table in (Entry.table, *TABLES) for part in ("", "ended/"))
    return _matching(vignoble.state, tables)


def workers(folders: Iterable[Path]) -> list[Path]:
    return [path for folder in folders for path in _matching(folder, _A_WORKERS) if not path.is_symlink()]


def saved(folders: Iterable[Path]) -> list[Path]:
    """What was saved of workspaces, besides commits."""
    return [path for folder in folders for path in _matching(folder, _SAVED)]


def rest(vignoble: Vignoble) -> list[Path]:
    return [path for path in _matching(vignoble.state, _REST) if not _stray(path)]


def conductors(folder: Path) -> list[Path]:
    return [path for path in _matching(folder, ["**/*"]) if not _stray(path)]


def _stray(path: Path) -> bool:
    """A conductor's folder is an agent's to write in."""
    return path.is_symlink() or ".git" in path.parts


class Mirror:
    """Copies of a vignoble's files. A later pass copies only what has changed, so it is quick."""

    def __init__(self, root: Path, copy: Path) -> None:
        self._root, self._copy = root, copy
        self._stamps: dict[Path, tuple[int, int, int]] = {}
        self._folders: set[Path] = set()

    def take(self, paths: Iterable[Path]) -> bool:
        """Copy these files, and return whether any had changed or gone."""
        changed = False
        for path in paths:
            try:
                stat = path.stat()
                if (stamp := (stat.st_ino, stat.st_size, stat.st_mtime_ns)) == self._stamps.get(path):
                    continue
                if (place := self._place(path)).parent not in self._folders:
                    place.parent.mkdir(parents=True, exist_ok=True)
                    self._folders.add(place.parent)
                shutil.copyfile(path, place)
                os.utime(place, ns=(stat.st_atime_ns, stat.st_mtime_ns))
                self._stamps[path] = stamp
            except FileNotFoundError:
                self.drop([path])
            changed = True
        return changed

    def drop(self, paths: Iterable[Path]) -> None:
        for path in paths:
            self._stamps.pop(path, None)
            self._place(path).unlink(missing_ok=True)

    def _place(self, path: Path) -> Path:
        return self._copy / path.relative_to(self._root)
