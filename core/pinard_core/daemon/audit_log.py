"""The audit log's two files. Only the daemon appends; any program may read, at any time."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from pydantic import ValidationError

from pinard_core.model import audit_chain
from pinard_core.model.audit_chain import Head, Link, Verdict
from pinard_core.model.commands import AuditEntry
from pinard_core.system.files import sync, write_through


class AuditLog:
    def __init__(self, folder: Path, pending: Callable[[], list[AuditEntry]]) -> None:
        """`pending` gives the entries of changes that are saved, and not yet filed."""
        self._log, self._head_file = folder / "audit.jsonl", folder / "audit.head"
        self._pending = pending
        # Unknown until the first append.
        self._hash: str | None = None
        self._written: set[str] = set()

    def entries(self) -> Iterator[AuditEntry]:
        # Pending ones are read first: a daemon at work moves them to the log.
        pending = {entry.id: entry for entry in self._pending()}
        for entry in filter(None, map(audit_chain.entry_in, self._lines())):
            pending.pop(entry.id, None)
            yield entry
        yield from pending.values()

    def verify(self, anchor: str = "") -> Verdict:
        # The head is read before the lines, and written after them.
        return audit_chain.verify(audit_chain.links(self._lines()), self._head(), anchor)

    def append(self, entries: Sequence[AuditEntry]) -> None:
        """A crash repeats changes, so entries that are there already are skipped."""
        if not entries:
            return
        value, self._hash = self._resume(entries) if self._hash is None else self._hash, None
        with self._log.open("a+b") as file:
            if file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n":
                file.write(b"\n")
            for entry in entries:
                if entry.id not in self._written:
                    line, value = audit_chain.seal(entry, value)
                    file.write(line)
            file.flush()
            sync(file.fileno())
        write_through(self._head_file, Head(hash=value).encode())
        self._hash = value

    def _resume(self, entries: Sequence[AuditEntry]) -> str:
        unfiled = {entry.id for entry in (*entries, *self._pending())}

        def note(link: Link) -> Link:
            if link.entry and link.entry.id in unfiled:
                self._written.add(link.entry.id)
            return link

        head = self._head()
        value = audit_chain.resume(map(note, audit_chain.links(self._lines())), head)
        if not head:
            # So that no crash leaves a chain without a head.
            write_through(self._head_file, Head(hash=value).encode())
        return value

    def _head(self) -> Head | None:
        try:
            return Head.model_validate_json(self._head_file.read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def _lines(self) -> Iterator[bytes]:
        if self._log.exists():
            with self._log.open("rb") as file:
                yield from file
