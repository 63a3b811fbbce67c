"""The audit log's hash chain. A line's `hash` is the SHA-256 of the hash before it and of the line's rest."""

import re
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import NamedTuple

from pydantic import ValidationError

from pinard_core.model.commands import AuditEntry
from pinard_core.model.record import Record
from pinard_core.model.text import plural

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
    """Its line, and its hash."""
    body = entry.encode()
    after = _hash(before, body)
    return body[:-1] + f',"hash":"{after}"}}\n'.encode(), after


def links(lines: Iterable[bytes]) -> Iterator[Link]:
    """Entries from before the chain have no hash, and the first one that has covers them all."""
    value, begun = "", False
    for number, line in enumerate((line.rstrip(b"\r\n") for line in lines), 1):
        if not (entry := entry_in(line)):
            yield Link(number, None, value)
        elif found := _SEAL.search(line):
            due = _hash(value, line[: found.start()] + b"}")
            # Going on from the stated hash blames one line, and not all that follow it.
            value, begun = found[1].decode(), True
            yield Link(number, entry, value, sealed=True, follows=value == due)
        else:
            value = value if begun else _hash(value, line)
            yield Link(number, entry, value, follows=not begun)


def resume(chain: Iterable[Link], head: Head | None) -> str:
    """The hash to go on from. It passes the head only for sound lines, so that a break stays visible."""
    value = head.hash if head else ""
    sound = not value
    for link in chain:
        if sound and link.follows and (head or not link.sealed):
            value = link.hash
        else:
            sound = bool(value) and link.hash == value
    return value


def verify(chain: Iterable[Link], head: Head | None, anchor: str = "") -> Verdict:
    """`anchor` is a hash that someone noted earlier."""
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
