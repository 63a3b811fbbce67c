"""Reads a merge request's commit from git, for its card and for the rules on who approves it."""

import asyncio
from collections.abc import Sequence

from pinard_core.daemon.context import Daemon
from pinard_core.model import flags, review_words
from pinard_core.model.cards import Part
from pinard_core.model.diffs import ChangedFile, Diff, DiffPart, Line
from pinard_core.model.errors import PinardError
from pinard_core.model.forge import Inspection, Snapshot
from pinard_core.model.sessions import Session

_MOST_FILES = 5000
# Each patch costs several runs of git, and the card waits for them.
_MOST_PATCHES = 100
_MOST_LINES = 5000
_LINES_ON_A_CARD = 30


async def inspect(daemon: Daemon, session: Session, seen: Snapshot) -> Inspection:
    """The one that the session has, if it still holds."""
    rules = daemon.vigne(session.vigne).approvals.rules()
    request = session.merge_request
    known = request.inspection if request and request.seen.number == seen.number else None
    looked = request.looked if request and known else ""
    blank = Inspection(commit=seen.head, target=session.target, rules=rules)
    same = known and (known.commit, known.target, known.rules) == (seen.head, session.target, rules)
    if known and same and known.read:
        return known
    reader = _Reader(daemon, session)
    try:
        whole, files = await reader.files(DiffPart(head=seen.head))
        patches, unread = await reader.patches(whole, files)
    except PinardError:
        if known and same:
            return known
        listed = await daemon.forges.scm(session.vigne).changes(seen.number, seen.head)
        found = flags.flags([ChangedFile(path=file.path) for file in listed], {}, rules.protected)
        blind = flags.flag(flags.UNREAD, ["git could not read this commit here, so only names were checked"])
        # A forge's list may be cut short, and leaves out where a file was moved from.
        return blank.but(flags=(*found, blind), rule=rules.on(None), since=_unknown_since(looked, seen))
    found = await asyncio.to_thread(flags.flags, files, patches, rules.protected)
    return blank.but(
        read=True,
        flags=(*found, flags.flag(flags.UNREAD, unread)) if unread else found,
        rule=rules.on(flags.paths_of(files) if len(files) == whole.file_count else None),
        since=await reader.since(looked, seen, files) if looked not in ("", seen.head) else (),
    )


def _unknown_since(looked: str, seen: Snapshot) -> tuple[Part, ...]:
    return review_words.since_parts(looked, None, "") if looked not in ("", seen.head) else ()


class _Reader:
    def __init__(self, daemon: Daemon, session: Session) -> None:
        self._daemon = daemon
        self._session = session

    async def files(self, wanted: DiffPart) -> tuple[Diff, list[ChangedFile]]:
        part = await self._diff(wanted)
        files = list(part.files)
        while part.next and len(files) < _MOST_FILES:
            part = await self._diff(DiffPart(base=part.base, head=part.head, start=part.next))
            files += part.files
        return part, files

    async def patches(
        self, whole: Diff, files: Sequence[ChangedFile]
    ) -> tuple[dict[str, list[Line]], list[str]]:
        """By path, and the paths that were not read to their end."""
        texts = [file.path for file in files if file.added or file.removed]
        patches: dict[str, list[Line]] = {}
        unread = texts[_MOST_PATCHES:]
        for path in texts[:_MOST_PATCHES]:
            lines = patches[path] = []
            start: int | None = 0
            while start is not None and start < _MOST_LINES:
                part = await self._diff(DiffPart(base=whole.base, head=whole.head, path=path, start=start))
                lines += part.lines
                start = part.next
            if start is not None:
                unread.append(path)
        return patches, unread

    async def since(self, looked: str, seen: Snapshot, files: Sequence[ChangedFile]) -> tuple[Part, ...]:
        try:
            _, before = await self.files(DiffPart(head=looked))
            whole, changed = await self.files(DiffPart(base=looked, head=seen.head))
            # Any other file came with a merge of the target.
            own = set(flags.paths_of([*before, *files]))
            changed = [file for file in changed if own & {file.path, file.renamed_from}]
            small = sum(file.added + file.removed for file in changed) <= _LINES_ON_A_CARD
            patches, _ = await self.patches(whole, changed if small else ())
        except PinardError:
            return _unknown_since(looked, seen)
        return review_words.since_parts(looked, changed, flags.harmless(patches))

    async def _diff(self, part: DiffPart) -> Diff:
        return await self._daemon.host.diff(self._session, self._daemon.vigne(self._session.vigne), part)
