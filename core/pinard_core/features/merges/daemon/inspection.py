"""Reads from git what a merge request would land, for its card and for the rules on who approves it."""

import asyncio
from collections.abc import Sequence

from pinard_core.daemon.context import Daemon
from pinard_core.features.merges.model import flags, words
from pinard_core.host.diffs import Comparison
from pinard_core.host.previews import Previews
from pinard_core.model.cards import Part
from pinard_core.model.errors import PinardError
from pinard_core.model.forge import Inspection, Snapshot
from pinard_core.model.names import digest
from pinard_core.model.sessions import Session
from pinard_core.model.workspaces.diffs import ChangedFile

_MOST_FILES = 5000
# The card waits while their lines are searched.
_MOST_PATCHES = 100
_MOST_LINES = 5000
_LINES_ON_A_CARD = 30
_MOST_COMMITS = 20


async def inspect(daemon: Daemon, session: Session, seen: Snapshot) -> Inspection:
    """What would land: the session's own reading, if that holds. Its `change` stays while that does."""
    return await _Inspector(daemon, session, seen).inspect()


class _Inspector:
    def __init__(self, daemon: Daemon, session: Session, seen: Snapshot) -> None:
        vigne, request = daemon.vigne(session.vigne), session.merge_request
        request = request if request and request.seen.number == seen.number else None
        known = request and request.inspection
        self._daemon, self._seen = daemon, seen
        self._scm = daemon.forges.scm(session.vigne)
        self._previews = Previews(
            session, vigne.path, daemon.vignoble.env, self._scm.git_env(session.push_url)
        )
        self._blank = Inspection(commit=seen.head, target=session.target, rules=vigne.approvals.rules())
        self._known = known if known and known.target == session.target else self._blank.but(commit="")
        self._approved = bool(request and request.approval)
        self._looked = request.looked if request and request.looked != seen.head else ""

    async def inspect(self) -> Inspection:
        known, seen = self._known, self._seen
        if seen.base and self._holds_on(seen.base):
            return known
        try:
            base = await self._previews.fetch(seen)
            return known if self._holds_on(base) else await self._read(base)
        except PinardError:
            # A forge that is away for a moment must neither void an approval nor let it through.
            if known.read and (self._approved or known.commit == seen.head):
                raise
            return await self._by_names()

    def _holds_on(self, base: str) -> bool:
        known, blank = self._known, self._blank
        return (known.commit, known.base, known.rules) == (blank.commit, base, blank.rules)

    async def _read(self, base: str) -> Inspection:
        known, head, rules = self._known, self._seen.head, self._blank.rules
        tree, clean = await self._previews.merged(base, head)
        whole = self._compare(base, tree)
        files, up_to_date = await asyncio.gather(whole.files(), self._previews.git.contains(head, base))
        found = self._blank.but(read=True, base=base, tree=tree, conflict=not clean, up_to_date=up_to_date)
        found = found.but(files=words.files_part(files), outline=digest(repr(files), 16))
        before = await self._previews.replayed(known.base, known.tree, base) if known.tree else ""
        # A card that was made with no tree is bound to its commit alone.
        same = (before, known.outline) == (tree, found.outline) if known.tree else self._same_names(files)
        commits = tuple(dict.fromkeys((*known.commits, head)))[-_MOST_COMMITS:] if same else (head,)
        found = found.but(change=known.change if same else digest(f"{base} {head}", 16), commits=commits)
        if same and known.tree and known.rules == rules:
            since = known.since if known.commit == head else await self._since_look(found)
            return found.but(flags=known.flags, rule=known.rule, since=since)

        patches, unread = await whole.patches(files, _MOST_PATCHES, _MOST_LINES)
        flagged = await asyncio.to_thread(flags.flags, files[:_MOST_FILES], patches, rules.protected)
        base_moved = known.commit == head and not same
        return found.but(
            flags=(*flagged, flags.flag(flags.UNREAD, unread)) if unread else flagged,
            rule=rules.on(flags.paths_of(files) if len(files) <= _MOST_FILES else None),
            since=await self._since(f"Since {found.target} moved", before, tree)
            if base_moved
            else await self._since_look(found),
        )

    async def _by_names(self) -> Inspection:
        """Inspect the forge's list of files, which may be cut short, and does not say what was moved."""
        known, seen, rules = self._known, self._seen, self._blank.rules
        listed = await self._scm.changes(seen.number, seen.head)
        files = [ChangedFile(path=file.path, added=file.added, removed=file.removed) for file in listed]
        blind = flags.flag(flags.UNREAD, ["git could not read this commit here, so only names were checked"])
        return self._blank.but(
            change=known.change if self._same_names(files) else digest(f"{seen.head} {files}", 16),
            files=words.files_part(files),
            flags=(*flags.flags(files, {}, rules.protected), blind),
            rule=rules.on(None),
            since=await self._since(self._look_label, "", "") if self._looked else (),
        )

    def _same_names(self, files: Sequence[ChangedFile]) -> bool:
        known = self._known
        return known.commit == self._seen.head and known.files in (None, words.files_part(files))

    @property
    def _look_label(self) -> str:
        return f"Since the last look, at {self._looked[:8]}"

    async def _since_look(self, found: Inspection) -> tuple[Part, ...]:
        """What changed since the last look. Both commits are merged into the target, whose work is hidden."""
        if not self._looked:
            return ()
        known = await self._previews.git.commit_of(self._looked)
        before = (await self._previews.merged(found.base, self._looked)).tree if known else ""
        return await self._since(self._look_label, before, found.tree)

    async def _since(self, label: str, before: str, tree: str) -> tuple[Part, ...]:
        if not before:
            return words.since_parts(label, None, "")
        between = self._compare(before, tree)
        changed = await between.files()
        small = sum(file.added + file.removed for file in changed) <= _LINES_ON_A_CARD
        patches, _ = await between.patches(changed if small else (), _MOST_PATCHES, _MOST_LINES)
        return words.since_parts(label, changed, flags.harmless(patches))

    def _compare(self, base: str, head: str) -> Comparison:
        return Comparison(self._previews.git, self._daemon.vignoble.env, base, head)
