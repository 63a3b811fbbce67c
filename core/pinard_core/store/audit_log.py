"""The audit log and its hash chain. A line's `hash` is the SHA-256 of the hash before it and the line."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from pinard_core.model.commands import AuditEntry
from pinard_core.model.record import Record
from pinard_core.model.text import plural
from pinard_core.system.files import sync, write_through

_SEAL = re.compile(rb',"hash":"([0-9a-f]{64})"}\Z')
_MOST_PROBLEMS = 10


class Head(Record):
    """The log's end. It is kept apart, as a chain that is cut short is still a chain."""

    hash: str = ""


class Link(NamedTuple):
    number: int
    # None for a line that is no entry.
    entry: AuditEntry | None
    # The chain's value after this line.
    hash: str
    sealed: bool = False
    follows: bool = True


class Verdict(Record):
    ok: bool
    text: str


def entry_in(line: bytes) -> AuditEntry | None:
    try:
        return AuditEntry.model_validate_json(line)
    except ValidationError:
        return None


def seal(entry: AuditEntry, before: str) -> tuple[bytes, str]:
    """The entry's line in the log, and its hash."""
    body = entry.encode()
    after = _hash(before, body)
    return body[:-1] + f',"hash":"{after}"}}\n'.encode(), after


def links(lines: Iterable[bytes]) -> Iterator[Link]:
    """Follow the chain through the lines. An entry with no hash breaks it."""
    value = ""
    for number, line in enumerate((line.rstrip(b"\r\n") for line in lines), 1):
        if not (entry := entry_in(line)):
            yield Link(number, None, value)
        elif found := _SEAL.search(line):
            due = _hash(value, line[: found.start()] + b"}")
            # Going on from the stated hash blames one line, and not all that follow it.
            value = found[1].decode()
            yield Link(number, entry, value, sealed=True, follows=value == due)
        else:
            yield Link(number, entry, value, follows=False)


def resume(chain: Iterable[Link], head: Head | None) -> str:
    """The hash to go on from. It passes the head only for sound lines, so that a break stays visible."""
    value = head.hash if head else ""
    sound = not value
    for link in chain:
        if sound and link.follows and head:
            value = link.hash
        else:
            sound = bool(value) and link.hash == value
    return value


def verify(chain: Iterable[Link], head: Head | None, anchor: str = "") -> Verdict:
    """Check the whole chain. `anchor` is a hash that someone noted earlier."""
    problems: list[str] = []
    missing = {head.hash if head else "", anchor} - {""}
    entries, others, last = 0, 0, ""
    for link in chain:
        missing.discard(link.hash)
        entries, others = entries + bool(link.entry), others + (not link.entry)
        last = link.hash if link.sealed else last
        if not link.follows:
            problems.append(f"The chain breaks at line {link.number}: an edit, a removal or a move.")
    problems = problems[:_MOST_PROBLEMS]
    if head and head.hash in missing:
        problems.append("The end is cut off: the last entry that Pinard wrote is not there.")
    if last and not head:
        problems.append("audit.head is missing or damaged, so the end may have been cut off.")
    if anchor in missing:
        problems.append("No entry has the hash that you gave: the log was rewritten or cut since.")
    if problems:
        return Verdict(ok=False, text="\n".join(problems))
    text = f"The log is whole. Entries: {entries}. Last hash: {last}" if last else "Nothing is chained yet."
    skipped = f"\nSkipped {plural(others, 'line')} with no entry, as a crash can leave." if others else ""
    return Verdict(ok=True, text=text + skipped)


def _hash(before: str, body: bytes) -> str:
    return sha256(before.encode() + body).hexdigest()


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
        for entry in filter(None, map(entry_in, self._lines())):
            pending.pop(entry.id, None)
            yield entry
        yield from pending.values()

    def verify(self, anchor: str = "") -> Verdict:
        # The head is read before the lines, and written after them.
        return verify(links(self._lines()), self._head(), anchor)

    def append(self, entries: Sequence[AuditEntry]) -> None:
        """Add the entries, but skip those that are there already, since a crash repeats changes."""
        if not entries:
            return
        value, self._hash = self._resume(entries) if self._hash is None else self._hash, None
        with self._log.open("a+b") as file:
            if file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n":
                file.write(b"\n")
            for entry in entries:
                if entry.id not in self._written:
                    line, value = seal(entry, value)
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
        value = resume(map(note, links(self._lines())), head)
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
