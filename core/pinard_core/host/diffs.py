"""Reads a session's changes from git, and disturbs nothing of the agent's."""

import asyncio
import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pinard_core.config.schema import Vigne
from pinard_core.git import untracked
from pinard_core.git.runner import Git, GitError
from pinard_core.model.errors import PinardError, Refused, UsageError
from pinard_core.model.sessions import Session
from pinard_core.model.text import Redactor, clip, secrets_in
from pinard_core.model.workspaces.diffs import (
    ChangedFile,
    Diff,
    DiffPart,
    Line,
    Place,
    changed_files,
    files_part,
    lines_after,
    patch_lines,
    patch_part,
    patches_by_file,
    patches_part,
)
from pinard_core.sandbox.description import Sandbox
from pinard_core.sandbox.environment import git_environment

_COMPARE = ("diff-tree", "-r", "-M", "--no-ext-diff", "--no-textconv")
# A split index would leave a file in the repository, and a blank context line would lose its mark.
_SETTINGS = ("core.splitIndex=false", "core.safecrlf=false", "diff.suppressBlankEmpty=false")
_EVERY_LINE = "-U100000000"
_LIST = ("-z", "--raw", "--numstat")
_KEPT_LISTINGS = 4


class _Listing(NamedTuple):
    files: list[ChangedFile]
    # As git has them, by the path that is shown.
    real: dict[str, ChangedFile]
    totals: Diff


# The latest, oldest first. Without them, each part of a long list would cost as much as all of it.
_listings: dict[object, _Listing] = {}


async def diff(
    env: Mapping[str, str], session: Session, vigne: Vigne, part: DiffPart, sandbox: Sandbox | None = None
) -> Diff:
    workspace = Path(session.workspace)
    present = (workspace / ".git").exists()
    git = Git(workspace if present else vigne.path, git_environment(env), _SETTINGS, sandbox)
    if present and (sandbox or part.head) and (pushed := await _pushed(git.at(vigne.path), session, part)):
        # A confined agent can make its own repository show anything, and a clone lacks others' commits.
        git, part, present = git.at(vigne.path), part.but(head=pushed), False
    base, head = await _ends(git, session, part, present=present)
    if not head:
        return Diff()
    comparison = Comparison(git, env, base, head)
    files, real, whole = await comparison.listing(continued=bool(part.base and part.head))

    async def patch_of(path: str) -> Diff:
        if path not in real:
            raise UsageError(f"'{clip(path, 200)}' is not among the files that {session.id} has changed.")
        one = whole.but(files=(_redacted(real[path], comparison.redact),))
        patch = await comparison.patch(path, whole=part.whole_file)
        return await asyncio.to_thread(patch_part, one, patch, part.start, comparison.redact)

    if part.places:
        return whole.but(places=await comparison.follow(files, part.places))
    if part.paths:
        return patches_part(whole, await asyncio.gather(*map(patch_of, part.paths)))
    return await patch_of(part.path) if part.path else files_part(whole, files, part.start, part.most_files)


class Comparison:
    """What differs between two commits or trees, with Pinard's secrets removed."""

    def __init__(self, git: Git, env: Mapping[str, str], base: str, head: str) -> None:
        self._git = git.with_settings(*_SETTINGS)
        self._ends = base, head
        self._secrets = tuple(secrets_in(env))
        # A patch puts a mark before each line of a secret.
        self.redact = Redactor(line for secret in self._secrets for line in secret.splitlines())
        self._real: dict[str, ChangedFile] = {}

    async def files(self) -> list[ChangedFile]:
        files, self._real, _ = await self._list()
        return files

    async def listing(self, *, continued: bool) -> _Listing:
        """The files and their totals. `continued`: an earlier part's listing serves, if it is still kept."""
        key = self._git.folder, self._ends, self._secrets
        kept = _listings.pop(key, None)
        _listings[key] = listing = kept if kept and continued else await self._list()
        for old in list(_listings)[:-_KEPT_LISTINGS]:
            del _listings[old]
        self._real = listing.real
        return listing

    async def _list(self) -> _Listing:
        found = await asyncio.to_thread(changed_files, await self._git(*_COMPARE, *_LIST, *self._ends))
        shown = await asyncio.to_thread(lambda: [_redacted(file, self.redact) for file in found])
        added, removed = sum(file.added for file in found), sum(file.removed for file in found)
        base, head = self._ends
        return _Listing(
            shown,
            {visible.path: file for visible, file in zip(shown, found, strict=True)},
            Diff(base=base, head=head, file_count=len(found), added=added, removed=removed),
        )

    async def patch(self, path: str, *, whole: bool = False) -> str:
        """The patch of a file that `files` has listed. It is not yet redacted."""
        form = _EVERY_LINE if whole else "-p"
        return await self._git(*_COMPARE, form, *self._ends, "--", *_only(self._real[path]))

    async def follow(self, files: Sequence[ChangedFile], places: Sequence[Place]) -> tuple[Place | None, ...]:
        """Where each line of the base is in the head, or None if it has changed."""
        moved: dict[Place, Place | None] = {}
        paths = {place.path for place in places}
        for file in files:
            if (path := file.renamed_from or file.path) in paths:
                lines = [place.line for place in places if place.path == path]
                after = await asyncio.to_thread(lines_after, await self.patch(file.path), lines)
                for old, new in after.items():
                    stays = new and not file.binary
                    moved[Place(path=path, line=old)] = Place(path=file.path, line=new) if stays else None
        return tuple(moved.get(place, place) for place in places)

    async def patches(
        self, files: Sequence[ChangedFile], most_files: int, most_lines: int
    ) -> tuple[dict[str, list[Line]], list[str]]:
        """The files' redacted patches by path, and the paths that were not read to their end."""
        texts = [file.path for file in files if file.added or file.removed]
        patches: dict[str, list[Line]] = {}
        unread = texts[most_files:]
        together = await self._in_one_run([self._real[path] for path in texts[:most_files]])
        for path in texts[:most_files]:
            try:
                patch = together.get(self._real[path]) or await self.patch(path)
                lines = await asyncio.to_thread(patch_lines, patch, most_lines + 1, self.redact)
            except PinardError:
                # It is past the limit on what git may print.
                lines = []
            patches[path] = lines[:most_lines]
            if not 0 < len(lines) <= most_lines:
                unread.append(path)
        return patches, unread

    async def _in_one_run(self, files: Sequence[ChangedFile]) -> dict[ChangedFile, str]:
        """Most of the files' patches. Each run of git reads the whole index, so one for each file is slow."""
        paths = [f":(top,literal){path}" for file in files for path in (file.renamed_from, file.path) if path]
        if paths:
            # Together they may pass the limit on what git may print.
            with contextlib.suppress(PinardError):
                output = await self._git(*_COMPARE, *_LIST, "-p", *self._ends, "--", *paths)
                return await asyncio.to_thread(patches_by_file, output)
        return {}


async def _pushed(git: Git, session: Session, part: DiffPart) -> str:
    """The head to compare, if the vigne's repository has all that is wanted."""
    work = session.work
    at_rest = not (session.busy or work.uncommitted or work.push_error)
    if not (head := part.head or (work.head if at_rest else "")):
        return ""
    for given in filter(None, (part.base, part.since, head)):
        if await git.answer("rev-parse", "-q", "--verify", f"{given}^{{tree}}") is None:
            return ""
    return head


def _redacted(file: ChangedFile, redact: Redactor) -> ChangedFile:
    path, source = redact(file.path), redact(file.renamed_from)
    same = (path, source) == (file.path, file.renamed_from)
    return file if same else file.but(path=path, renamed_from=source)


def _only(file: ChangedFile) -> list[str]:
    """The pathspecs for this file alone. Its plain name would also match a folder that took its place."""
    if file.renamed_from:
        return [f":(top,literal){path}" for path in (file.renamed_from, file.path)]
    escaped = "".join(f"\\{letter}" if letter in "\\*?[" else letter for letter in file.path)
    return [f":(top,literal){file.path}", f":(top,exclude,glob){escaped}/**"]


async def _ends(git: Git, session: Session, part: DiffPart, *, present: bool) -> tuple[str, str]:
    """What to compare. No head: there is no work."""
    request = session.merge_request
    merged = request.seen.head if request and request.seen.state == "merged" else ""
    for given in filter(None, (part.base, part.since, part.head or merged)):
        if await git.answer("rev-parse", "-q", "--verify", f"{given}^{{tree}}") is None:
            raise Refused(f"The repository of {session.id} has no commit {given[:12]}.")
    if commit := part.head or merged:
        head = commit
    elif present:
        commit = await git.commit_of("HEAD")
        head = await _snapshot(git) or commit
    elif session.saved_ref:
        # Its other parents may be commits that were left behind.
        head, commit = await git.commit_of(session.saved_ref), await git.commit_of(f"{session.saved_ref}^")
    else:
        head = commit = await git.commit_of(f"refs/heads/{session.local_branch}")
    if part.base or not head:
        return part.base, head
    fork = await _fork(git, session, commit, merged=bool(merged))
    if not part.since:
        return fork, head
    earlier_fork = await _fork(git, session, part.since, merged=bool(merged))
    if earlier_fork == fork:
        return part.since, head
    # The earlier work is put on the same base. Not in an agent's repository, whose merge drivers would run.
    tree, conflicts = ("", []) if present else await git.replay(earlier_fork, part.since, fork)
    if conflicts or not tree:
        raise Refused(
            f"The work has moved to a newer {session.target}, "
            f"and {part.since[:8]} could not be put there to compare."
        )
    return tree, head


async def _fork(git: Git, session: Session, commit: str, *, merged: bool) -> str:
    """Where the work left its target."""
    target = session.target_ref
    if not (await git.commit_of(target) and (base := await git.answer("merge-base", target, commit))):
        raise Refused(f"{session.id} shares no commit with its target, {session.target}.")
    if not merged or base != await git.commit_of(commit):
        return base
    # The target has it all by now, so it is compared with the target as that was before.
    since = (await git("rev-list", "--first-parent", f"{commit}..{target}", "--")).split()
    after = set((await git("rev-list", "--ancestry-path", f"{commit}..{target}", "--")).split())
    landing = next((one for one in reversed(since) if one in after), "")
    if landing and (before := await git("merge-base", f"{landing}^", commit)) != base:
        return before
    # A fast-forward leaves no mark but the time.
    started = f"--before={session.created_at.isoformat(timespec='seconds')}"
    return await git("rev-list", "-1", "--first-parent", started, commit, "--") or base


async def _snapshot(git: Git) -> str:
    """The files as a tree, by way of a copy of the index. No ref holds it, so git prunes it in time."""
    index = git.folder / await git("rev-parse", "--git-path", "index")
    if not index.exists():
        # The workspace is still being checked out.
        return ""
    with git.scratch() as (sharing, scratch):
        await sharing.copy(index, scratch / "index")
        apart = sharing.with_env(GIT_INDEX_FILE=f"{scratch}/index", **await _no_filters(git))
        await _stand_in_for_large_files(apart)
        # Status 1: it passed over what it cannot read, such as a nested repository with no commit.
        if (added := await apart.attempt("add", "--all", "--ignore-errors")).code > 1:
            raise GitError("add", git.folder, added)
        return await apart("write-tree")


async def _stand_in_for_large_files(git: Git) -> None:
    """Index each untracked file that is too large as a tiny binary one, so that git lists it unread."""
    if names := (await untracked.read(git)).too_large:
        blob = await git("hash-object", "-w", "--stdin", stdin="\0")
        entries = "".join(f"100644 {blob}\t{name}\n" for name in names)
        await git("update-index", "--index-info", stdin=entries)
        await git("update-index", "--assume-unchanged", "--stdin", stdin="\n".join(names) + "\n")


async def _no_filters(git: Git) -> dict[str, str]:
    """Turns off the filters that the repository defines. The user's own, such as Git LFS, stay."""
    if git.sandbox:
        # There they can do no harm, and the user's own are among them.
        return {}
    listed = await git.answer("config", "-z", "--show-scope", "--name-only", "--get-regexp", r"^filter\.")
    fields = (listed or "").split("\0")
    pairs = zip(fields[::2], fields[1::2], strict=False)
    drivers = {key.rpartition(".")[0] for scope, key in pairs if scope in ("local", "worktree")}
    keys = [f"{driver}.{key}" for driver in drivers for key in ("clean", "process", "required")]
    variables = {"GIT_CONFIG_COUNT": str(len(keys))}
    for number, key in enumerate(keys):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": ""}
    return variables
