"""The daemon's files under `.state/`.

pending/<change>.json       a whole change, in one write; removed once it is published and filed
<table>/<id>.json           a live record
<table>/ended/<id>.json     an ended one
audit.jsonl, audit.head     who did what, and the hash of the last entry
"""

import contextlib
import glob
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from pinard_core.model.commands import AuditEntry
from pinard_core.model.errors import ConfigError
from pinard_core.model.record import FORMAT, Record, Stored
from pinard_core.store.audit_log import AuditLog
from pinard_core.store.change import Outgoing
from pinard_core.system.files import sync_path, write_through

S = TypeVar("S", bound=Stored)
log = logging.getLogger(__name__)


class Entry(Stored):
    """A change as it is saved."""

    table = "pending"

    # Each record with its table's name.
    records: list[tuple[str, dict[str, Any]]]
    outgoing: list[Outgoing]
    audits: list[AuditEntry]


class _Versioned(Record):
    format: int


class Disk:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.audit = AuditLog(folder, self._pending_audits)
        # Files that could not be read. They are left as they are, and reported.
        self.damaged: set[Path] = set()

    def ids(self, kind: type[Stored], *, ended: bool) -> list[str]:
        # Not pathlib's glob, which takes several times as long over a long history.
        names = glob.glob("*.json", root_dir=self._table(kind, ended))  # noqa: PTH207
        return sorted(name.removesuffix(".json") for name in names)

    def all(self, kind: type[S], *, ended: bool) -> list[S]:
        return [found for id in self.ids(kind, ended=ended) if (found := self.read(kind, id, ended=ended))]

    def read(self, kind: type[S], id: str, *, ended: bool) -> S | None:
        path = self._path(kind, id, ended)
        try:
            data = path.read_bytes()
            if _Versioned.model_validate_json(data).format > FORMAT:
                raise ConfigError(f"{path} was written by a newer Pinard. Upgrade this one.")
            return kind.model_validate_json(data)
        except FileNotFoundError:
            return None
        except ValidationError:
            log.error("%s is damaged, and is left out.", path)
            self.damaged.add(path)
            return None

    def write(self, record: Stored) -> None:
        write_through(self._path(type(record), record.id, record.ended), record.encode())
        with contextlib.suppress(FileNotFoundError):
            (other := self._path(type(record), record.id, not record.ended)).unlink()
            # Or a power cut could bring an ended record back to life.
            sync_path(other.parent)

    def remove(self, record: Stored) -> None:
        self._path(type(record), record.id, record.ended).unlink(missing_ok=True)

    def forget(self, kind: type[Stored], before: float) -> None:
        """Remove the ended records that were last written before that time."""
        for id in self.ids_before(kind, before):
            self._path(kind, id, True).unlink()

    def ended_before(self, kind: type[S], before: float) -> list[S]:
        return [found for id in self.ids_before(kind, before) if (found := self.read(kind, id, ended=True))]

    def ids_before(self, kind: type[Stored], before: float) -> Iterator[str]:
        """The ended records that were last written before that time."""
        folder = self._table(kind, True)
        for id in self.ids(kind, ended=True):
            # A session that is restored leaves that folder.
            with contextlib.suppress(FileNotFoundError):
                if os.stat(f"{folder}/{id}.json").st_mtime < before:  # noqa: PTH116 (as in `ids`)
                    yield id

    def _pending_audits(self) -> list[AuditEntry]:
        return [audit for entry in self.all(Entry, ended=False) for audit in entry.audits]

    def _table(self, kind: type[Stored], ended: bool) -> Path:
        return self._folder / kind.table / "ended" if ended else self._folder / kind.table

    def _path(self, kind: type[Stored], id: str, ended: bool) -> Path:
        return self._table(kind, ended) / f"{id}.json"
